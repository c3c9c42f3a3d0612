"""Bayesian multilevel higher-order item response models."""
