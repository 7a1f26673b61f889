"""The paper's measures of agreement between two correlation matrices."""

from typing import Any

import numpy as np

from qpg_cli.optics import Floats

# Table III's bins, and one for what lies beyond them.
RESIDUAL_EDGES = (0.0, 0.05, 0.1, 0.2, 0.5, 2.0)
# A correlation this near to zero has no sign that rounding could not flip.
_ZERO = 1e-9


def correlation_metrics(target: Floats, generated: Floats) -> dict[str, Any]:
    """MSE_full is over all N² entries. The rest is over pairs i < j, and absent for one asset.

    >>> metrics = correlation_metrics(np.array([[1, -0.2], [-0.2, 1]]), np.eye(2))
    >>> round(metrics["mse_full"], 3), metrics["max_residual"], metrics["sign_agreement"]
    (0.02, 0.2, 0.0)
    """
    residual = np.abs(target - generated)
    metrics = {"mse_full": float(np.mean(residual**2)), "max_residual": float(residual.max())}
    if len(target) == 1:
        return metrics
    pairs = np.triu(np.ones(target.shape, bool), 1)
    wanted, got = (np.sign(m[pairs]) * (np.abs(m[pairs]) > _ZERO) for m in (target, generated))
    counts = np.histogram(residual[pairs], RESIDUAL_EDGES)[0].tolist()
    bins = zip(RESIDUAL_EDGES, RESIDUAL_EDGES[1:], counts, strict=False)
    return metrics | {
        "sign_agreement": float(np.mean(wanted == got)),
        "sign_agreement_always_positive": float(np.mean(wanted > 0)),
        "residual_bins": [
            {"from": low, "to": high, "pairs": count, "fraction": count / len(wanted)}
            for low, high, count in bins
        ],
    }
