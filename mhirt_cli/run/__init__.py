"""The draws of a run and the folder that holds them."""
