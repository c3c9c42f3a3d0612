"""Presenting a run: progress, terminal summary and Markdown."""
