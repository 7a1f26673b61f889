"""A correlation matrix with its sampling noise shrunk away."""

import numpy as np

from qpg_cli.optics import Floats


def shrunk_correlation(standard: Floats, correlation: Floats) -> Floats:
    """Ledoit and Wolf (2004), towards the identity.

    `standard` has the rows behind `correlation`, with mean 0 and variance 1, and NaN in holes.
    """
    identity, count = np.eye(len(correlation)), len(standard)
    distance = np.sum((correlation - identity) ** 2)
    noise = (np.mean(np.nansum(standard**2, axis=1) ** 2) - np.sum(correlation**2)) / count
    share = np.clip(noise / distance, 0, 1) if distance else 0
    return (1 - share) * correlation + share * identity
