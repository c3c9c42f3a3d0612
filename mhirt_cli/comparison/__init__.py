"""`mhirt compare`: saved runs set side by side."""
