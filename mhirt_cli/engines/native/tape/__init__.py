"""BUGS relations as a tape of vector instructions, with derivatives, and a machine for it."""
