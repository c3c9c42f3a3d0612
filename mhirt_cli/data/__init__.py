"""From files to scored responses, covariates and clusters."""
