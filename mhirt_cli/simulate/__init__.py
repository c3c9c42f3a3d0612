"""Drawing a data set, and the truth behind it, from any model."""
