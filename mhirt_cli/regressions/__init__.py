"""`mhirt hlm`: the usual multilevel regressions beside the latent model (Mousavi, 2013)."""
