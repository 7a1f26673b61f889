"""Samples under a condition, such as one asset falling by 5%."""
