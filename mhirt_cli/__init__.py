"""Bayesian multilevel higher-order item response models."""

from mhirt_cli.api import compare, fit, hlm, load, score, study, write_report

__all__ = ["compare", "fit", "hlm", "load", "score", "study", "write_report"]
