"""From a spec and its data to BUGS text, BUGS data, starting values and labels."""
