"""Ansatz `tails`, fitted by likelihood while its correlations stay exactly the target's."""
