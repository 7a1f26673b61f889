"""Plumbing for files: whole-or-nothing writes, numeric tables, text and names."""
