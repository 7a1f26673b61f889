"""Fitting `pairs` and `single` for a chip with loss in its mesh, jitter or limited depth."""
