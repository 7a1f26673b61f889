"""Sweeps: which cells there are, how each is scored, and running them on a cluster."""
