"""The JAGS engine."""
