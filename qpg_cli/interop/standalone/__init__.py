"""Replay of a gate list in other simulators, sharing no code with our engine.

These modules import nothing of qpg but each other, because their source is also the body of every
exported script.
"""
