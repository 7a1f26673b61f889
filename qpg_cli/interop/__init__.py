"""Circuits in other tools: exports, and replays in Piquasso and Strawberry Fields."""
