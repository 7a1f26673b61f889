"""Kerr gates as sums of Gaussian branches (Eqs. 4 to 6)."""
