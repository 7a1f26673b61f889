"""Fitting and loading `tails`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.config.circuit import MAX_SQUEEZING
from qpg_cli.families.driven.ancillas import Ancillas
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.protocol import FitTask, MemoryFit, SqueezingBudget, stored_numbers
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.optics.linear_map import LinearMap, MapSettings
from qpg_cli.optics.memory import Memory
from qpg_cli.optics.sources import Sources
from qpg_cli.training.problem import Fit

SHRINKS_BY_DEFAULT = True
FITS_SHAPE = True
_WIDEST_STORED_SQUEEZING = 20.0


def fit(task: FitTask) -> Fit:
    from qpg_cli.families.driven.fit import fit_tails  # late: sampling needs no optimiser

    return fit_tails(task.problem(MAX_SQUEEZING), task.rows, task.config.circuit.kappa is None)


def load(stored: dict[str, Any], modes: int) -> DrivenCircuit:
    widest = _WIDEST_STORED_SQUEEZING
    sources = Sources(
        stored_numbers(stored, "squeezing", 0, MAX_KERR_SQUEEZING),
        stored_numbers(stored, "phases"),
        stored_numbers(stored, "kappa"),
    )
    drive = Ancillas(
        np.array([stored_numbers(one, "squeezing", 0, widest) for one in stored["ancillas"]]),
        np.array([stored_numbers(one, "cross_kerr") for one in stored["ancillas"]]),
    )
    settings = MapSettings(
        np.ones(modes),
        stored_numbers(stored, "angles"),
        stored_numbers(stored["stretch"], "squeezing", -widest, widest),
        stored_numbers(stored["stretch"], "angles"),
    )
    transmission = stored_numbers(stored, "transmission", 0, 1)
    return DrivenCircuit(sources, drive, LinearMap.of_settings(settings), transmission)


def fit_with_memory(task: FitTask, as_of: str | None) -> MemoryFit:
    from qpg_cli.families.driven.memory.fit import fit_memory

    return fit_memory(task, as_of, fit)


def load_memory(stored: dict[str, Any], circuit: DrivenCircuit, scale: Floats) -> Memory:
    from qpg_cli.families.driven.memory.feed_forward import FeedForward

    return FeedForward.load(stored, circuit, scale)


def squeezing_budget(
    circuit: DrivenCircuit, target: Floats, limits_db: Sequence[float]
) -> SqueezingBudget:
    found = {
        db: _clipped_mse(circuit, target, db / DB_PER_UNIT_SQUEEZING)
        for db in progress.track(limits_db, "Refitting with less squeezing")
    }
    method = (
        "Every squeezer is cut to the limit and the meshes are solved again, without "
        "retraining. Weaker sources also give thinner tails, which MSE_full does not show."
    )
    return SqueezingBudget(found, None, method)


def _clipped_mse(circuit: DrivenCircuit, target: Floats, most: float) -> float:
    """Cut the sources, restore their widths in the linear map, and cut its singular values."""
    weaker = replace(
        circuit,
        sources=replace(circuit.sources, squeezing=np.minimum(circuit.sources.squeezing, most)),
        drive=replace(circuit.drive, squeezing=np.minimum(circuit.drive.squeezing, most)),
    )
    restoring = np.sqrt(circuit.source_variances() / weaker.source_variances())
    outer, gains, inner = np.linalg.svd(circuit.linear_map.matrix * restoring)
    logs = np.log(gains)

    def mse(offset: float) -> float:
        clipped = weaker.with_linear_map(
            outer * np.exp(np.clip(logs - offset, -most, most)) @ inner
        )
        return float(np.mean((clipped.correlation() - target) ** 2))

    # The affine map undoes a common gain, so the window of allowed gains may slide.
    return min(map(mse, [0, *np.linspace(logs.min() + most, logs.max() - most, 7)]))
