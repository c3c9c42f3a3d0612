"""Bayesian multilevel higher-order item response models."""

from mhirt_cli.api import compare, fit, load

__all__ = ["compare", "fit", "load"]
