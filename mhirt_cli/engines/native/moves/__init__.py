"""The moves of one sweep, each exact. Their tuning is fixed once warm-up ends."""
