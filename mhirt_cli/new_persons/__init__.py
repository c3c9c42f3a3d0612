"""`mhirt score`: persons that a saved run has not seen."""
