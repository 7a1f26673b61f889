"""Fitting and loading `tails`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.families.driven.circuit import DrivenCircuit
from qpg_cli.families.driven.storage import load_linear_map, load_sources
from qpg_cli.families.protocol import FitTask, MemoryFit, SqueezingBudget, stored_numbers
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.circuit import NoExactForm
from qpg_cli.optics.memory import Memory
from qpg_cli.training.problem import Fit

SHRINKS_BY_DEFAULT = True
FITS_SHAPE = True
_SCORED_CELLS = 20_000


def fit(task: FitTask) -> Fit:
    from qpg_cli.families.driven.fit import fit_tails  # late: sampling needs no optimiser

    return fit_tails(task)


def load(stored: dict[str, Any], modes: int) -> DrivenCircuit:
    sources, linear_map = load_sources(stored, modes), load_linear_map(stored, modes)
    transmission = stored_numbers(stored, "transmission", 0, 1)
    return DrivenCircuit(sources, linear_map, transmission, is_digital="readout" in stored)


def fit_with_memory(task: FitTask, as_of: str | None) -> MemoryFit:
    from qpg_cli.families.driven.memory.fit import fit_memory

    return fit_memory(task, as_of, fit)


def load_memory(stored: dict[str, Any], circuit: DrivenCircuit, scale: Floats) -> Memory:
    from qpg_cli.families.driven.memory.feed_forward import FeedForward

    return FeedForward.load(stored, circuit, scale)


def squeezing_budget(
    circuit: DrivenCircuit,
    target: Floats,
    limits_db: Sequence[float],
    outcomes: Floats | None = None,
) -> SqueezingBudget:
    """`outcomes` are the training rows before the affine map. A spread of them is scored."""
    mse, kurtosis, likelihood = {}, {}, {}
    if outcomes is not None:
        outcomes = outcomes[:: -(-outcomes.size // _SCORED_CELLS)] - circuit.mean()
    for db in progress.track([*limits_db, math.inf], "Cutting the squeezing"):
        weaker = circuit.with_sources(circuit.sources.cut(db / DB_PER_UNIT_SQUEEZING))
        kurtosis[db] = float(weaker.excess_kurtosis().mean())
        if outcomes is not None:
            with suppress(NoExactForm):
                likelihood[db] = float(weaker.log_density(outcomes + weaker.mean()).mean())
        if db < math.inf:
            mse[db] = _clipped_mse(weaker, target, db / DB_PER_UNIT_SQUEEZING)
    method = (
        "Every squeezer is cut to the limit and the linear map is solved again, without "
        "retraining. Kurtosis and likelihood are for the weaker sources under an exact map."
    )
    return SqueezingBudget(mse, None, method, kurtosis, likelihood)


def _clipped_mse(weaker: DrivenCircuit, target: Floats, most: float) -> float:
    """With the singular values cut too, of a map that squeezers make."""
    if weaker.is_digital:
        return float(np.mean((weaker.correlation() - target) ** 2))
    outer, gains, inner = np.linalg.svd(weaker.linear_map.matrix)
    logs = np.log(gains)

    def mse(offset: float) -> float:
        clipped = weaker.with_linear_map(
            outer * np.exp(np.clip(logs - offset, -most, most)) @ inner
        )
        return float(np.mean((clipped.correlation() - target) ** 2))

    # The affine map undoes a common gain, so the window of allowed gains may slide.
    return min(map(mse, [0, *np.linspace(logs.min() + most, logs.max() - most, 7)]))
