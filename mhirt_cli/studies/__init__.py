"""Simulation studies: many simulated data sets, each fitted by several models."""
