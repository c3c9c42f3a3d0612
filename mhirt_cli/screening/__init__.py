"""What the data look like before any model is fitted, and what in them looks wrong."""
