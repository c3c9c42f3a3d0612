"""The native engine: Metropolis within Gibbs in numba, on the same posterior as JAGS."""
