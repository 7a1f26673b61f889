"""A portfolio's weights in words."""

from collections.abc import Sequence

import numpy as np

from qpg_cli.optics import Floats

_MOST_NAMED = 6
_MOST_LEVERAGE = 10


def are_shares(weights: Floats) -> bool:
    """Larger weights are sums of money. They give losses in money, which is no percentage."""
    return bool(np.abs(weights).sum() < _MOST_LEVERAGE)


def weights_text(assets: Sequence[str], weights: Floats) -> str:
    """
    >>> weights_text("ABC", np.array([0.6, 0, -0.4])), weights_text("AB", np.full(2, 0.5))
    ('weights A 0.6, C -0.4', 'equal weights of 0.5')
    """
    if np.ptp(weights) == 0:
        return f"equal weights of {_size(weights[0])}"
    held = np.argsort(-np.abs(weights), kind="stable")[: np.count_nonzero(weights)]
    named = ", ".join(f"{assets[i]} {_size(weights[i])}" for i in held[:_MOST_NAMED])
    more = len(held) - _MOST_NAMED
    return f"weights {named}" + f" and {more:,} smaller ones" * (more > 0)


def _size(weight: float) -> str:
    """
    >>> _size(2e6), _size(1 / 3)
    ('2,000,000', '0.3333')
    """
    return f"{weight:,.0f}" if abs(weight) >= 1000 else f"{weight:.4g}"
