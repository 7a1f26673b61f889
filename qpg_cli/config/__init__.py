"""Experiment settings: their schema, and how they are read from YAML and `--set`."""
