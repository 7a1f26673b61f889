"""Interpretable quantum photonic generative models: fit, sample and evaluate."""

__version__ = "0.1.0"
