"""Specs to start from."""
