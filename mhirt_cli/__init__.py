"""Bayesian multilevel higher-order item response models."""

from mhirt_cli.api import compare, fit, hlm, load, report, score

__all__ = ["compare", "fit", "hlm", "load", "report", "score"]
