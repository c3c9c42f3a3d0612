"""Item parameters fixed from a table, and the scale that they give the traits."""
