"""A model's marginals beside the data's, before and after the affine map."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpg_cli.evaluation.marginals import (
    distances,
    ks_p_values,
    perfect_distances,
    sorted_columns,
    standardised,
)
from qpg_cli.model import Model
from qpg_cli.optics import Floats

# Evaluation holds its samples in memory, and gains nothing from more.
_MOST_VALUES = 2 * 10**7
_REPLICA_VALUES = 2 * 10**6


@dataclass(frozen=True, eq=False)
class MarginalComparison:
    """`observed` and `generated` are standardised, in the form of `sorted_columns`."""

    observed: Floats
    generated: Floats
    metrics: dict[str, Any]


def compare_marginals(
    model: Model, rows: Floats, shots: int, seed: int, bins: int
) -> MarginalComparison:
    """As in the paper, the rows are standardised by their own mean and standard deviation."""
    rng = np.random.default_rng(seed)
    shots = min(shots, _MOST_VALUES // len(model.assets))
    repeats = int(np.clip(_REPLICA_VALUES // rows.size, 2, 50))
    drawn = model.sample(shots + repeats * len(rows), rng, "standard")
    observed, generated = sorted_columns(standardised(rows)), sorted_columns(drawn[:shots])
    after = distances(observed, generated, bins)
    before = distances(observed, generated * model.raw_deviation[:, None], bins)
    perfect = perfect_distances(drawn[shots:].reshape(repeats, *rows.shape), generated, bins)
    columns = {
        "tvd": after.tvd,
        "ks": after.ks,
        "ks_p": ks_p_values(after.ks, len(rows), shots),
        "tvd_raw": before.tvd,
        "ks_raw": before.ks,
        "ks_p_raw": ks_p_values(before.ks, len(rows), shots),
        "tvd_perfect": perfect.tvd,
        "ks_perfect": perfect.ks,
    }
    means = {f"{key}_mean": float(values.mean()) for key, values in columns.items()}
    del means["ks_p_mean"], means["ks_p_raw_mean"]
    by_asset = [
        {"asset": asset} | {key: float(values[index]) for key, values in columns.items()}
        for index, asset in enumerate(model.assets)
    ]
    sizes = {"marginal_rows": len(rows), "marginal_shots": shots}
    return MarginalComparison(observed, generated, means | sizes | {"marginals": by_asset})
