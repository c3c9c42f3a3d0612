"""The BUGS language: parsing, printing and evaluation. Knows nothing of IRT."""
