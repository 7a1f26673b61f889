"""A model's marginals beside the data's, before and after the affine map."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import check_observations
from qpg_cli.evaluation import fourier
from qpg_cli.evaluation.marginals import (
    distances,
    effective_size,
    ks_p_values,
    perfect_distances,
    sorted_columns,
    standardised,
)
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoSampler

# Evaluation holds its samples in memory, and gains nothing from more.
_MOST_VALUES = 2 * 10**7
# With fewer, the distances would measure the samples' noise and not the circuit.
_FEWEST_SHOTS = 10_000
_REPLICA_VALUES = 5 * 10**5


@dataclass(frozen=True, eq=False)
class MarginalComparison:
    """`observed` and `generated` are standardised, in the form of `sorted_columns`."""

    observed: Floats
    generated: Floats
    metrics: dict[str, Any]


def generated_marginals(model: Model, shots: int, seed: int) -> Floats:
    """Standard samples, in the form of `sorted_columns`."""
    shots = max(_FEWEST_SHOTS, min(shots, _MOST_VALUES // len(model.assets)))
    if _is_inverted(model):
        levels = fourier.even_levels(shots)
        return np.array([each.quantiles(levels) for each in fourier.marginals(model.circuit)])
    return sorted_columns(model.sample(shots, np.random.default_rng(seed), "standard"))


def _is_inverted(model: Model) -> bool:
    """Whether Fourier inversion must stand in for samples."""
    try:
        model.circuit.sampler()
    except NoSampler:
        if not fourier.has_characteristic(model.circuit):
            raise
        return True
    return False


def _replicas(model: Model, rows: int, rng: np.random.Generator) -> Floats:
    """Shape (repeats, rows, N). Only each column's own distribution matters."""
    repeats = int(np.clip(_REPLICA_VALUES // (rows * len(model.assets)), 2, 50))
    if _is_inverted(model):
        marginals = fourier.marginals(model.circuit)
        return np.stack([each.quantiles(rng.random((repeats, rows))) for each in marginals], -1)
    repeats = int(np.clip(model.circuit.sampler().affordable_shots // (3 * rows), 2, repeats))
    return model.sample(repeats * rows, rng, "standard").reshape(repeats, rows, -1)


def marginal_rows(model: Model, training: Floats, fraction: float) -> Floats:
    rows = training[: int(len(training) * fraction + 1e-9)]
    check_observations(rows, model.assets, "within evaluate.marginal_fraction")
    return rows


def mean_distances(observed: Floats, generated: Floats, bins: int) -> dict[str, float]:
    """Between standardised rows and `generated_marginals`."""
    found = distances(sorted_columns(observed), generated, bins)
    return {"tvd_mean": float(np.nanmean(found.tvd)), "ks_mean": float(np.nanmean(found.ks))}


def training_distances(model: Model, training: Floats, config: Config) -> dict[str, float]:
    """The two means of `compare_marginals` alone, which is much quicker."""
    rows = marginal_rows(model, training, config.evaluate.marginal_fraction)
    generated = generated_marginals(model, config.sample.shots, config.sample.seed)
    return mean_distances(standardised(rows), generated, config.evaluate.bins)


def compare_marginals(
    model: Model, rows: Floats, shots: int, seed: int, bins: int
) -> MarginalComparison:
    """As in the paper, the rows are standardised by their own mean and standard deviation."""
    observed = sorted_columns(standardised(rows))
    generated = generated_marginals(model, shots, seed)
    shots = generated.shape[1]
    replicas = _replicas(model, len(rows), np.random.default_rng([seed, 1]))
    replicas = np.where(np.isnan(rows), np.nan, replicas)
    sizes = effective_size(np.count_nonzero(~np.isnan(rows), axis=0), shots)
    after = distances(observed, generated, bins)
    before = distances(observed, generated * model.raw_deviation[:, None], bins)
    perfect = perfect_distances(replicas, generated, bins)
    columns = {
        "tvd": after.tvd,
        "ks": after.ks,
        "ks_p": ks_p_values(after.ks, sizes),
        "tvd_raw": before.tvd,
        "ks_raw": before.ks,
        "ks_p_raw": ks_p_values(before.ks, sizes),
        "tvd_perfect": perfect.tvd,
        "ks_perfect": perfect.ks,
    }
    means = {f"{key}_mean": float(values.mean()) for key, values in columns.items()}
    del means["ks_p_mean"], means["ks_p_raw_mean"]
    by_asset = [
        {"asset": asset} | {key: float(values[index]) for key, values in columns.items()}
        for index, asset in enumerate(model.assets)
    ]
    counts = {"marginal_rows": len(rows), "marginal_shots": 0 if _is_inverted(model) else shots}
    return MarginalComparison(observed, generated, means | counts | {"marginals": by_asset})
