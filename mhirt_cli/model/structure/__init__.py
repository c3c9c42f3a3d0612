"""The model above the items: traits, clusters and covariates."""
