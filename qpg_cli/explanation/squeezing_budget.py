"""The best fit that was found for each limit on the squeezing."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.circuit import Circuit, after_loss, correlation_of
from qpg_cli.training.bounded import best_design
from qpg_cli.training.losses import MeanSquaredError
from qpg_cli.training.problem import Problem
from qpg_cli.training.spectrum import Spectrum

HARDWARE_DB = {1.0: "silicon nitride", 4.9: "lithium niobate", 15.0: "bulk optics"}
_BETWEEN_DB = (2.0, 3.0, 4.0, 6.0, 7.0, 8.5, 10.0, 12.5)
# Up to so many modes: the limits besides the hardware's, and the optimiser's steps at each.
_EFFORT = ((30, _BETWEEN_DB, 30), (120, (3.0, 7.0, 10.0), 15), (250, (10.0,), 5))


class Allowance(NamedTuple):
    squeezing_db: float
    mse_full: float


class Budget(NamedTuple):
    """Each MSE_full is that of a real circuit, so it is an upper bound on the best one.

    `exact_db` is the least squeezing that fits exactly, where that is known.
    """

    allowances: list[Allowance]
    exact_db: float | None
    method: str


def squeezing_budget(circuit: Circuit, target: Floats) -> Budget:
    """The ansatz, the Kerr gates and the loss are kept; every other setting is free."""
    between, steps = next(((db, n) for most, db, n in _EFFORT if circuit.modes <= most), ((), 0))
    limits = sorted([*HARDWARE_DB, *between])
    exact_db = None
    if circuit.stretch:
        found = {
            db: _clipped_mse(circuit, target, db / DB_PER_UNIT_SQUEEZING) for db in _tracked(limits)
        }
        method = (
            "Every squeezer is cut to the limit and the meshes are solved again, without "
            "retraining. Weaker sources also give thinner tails, which MSE_full does not show."
        )
    else:
        problem = Problem(target, circuit.ansatz, circuit.kappa, circuit.transmission, (0, np.inf))
        if exact := Spectrum(problem).exact_design():
            exact_db = float(exact.squeezing.max()) * DB_PER_UNIT_SQUEEZING
            if exact_db > limits[-1] + 3 and not circuit.kappa.any():
                limits.append(round((limits[-1] + exact_db) / 2))
        found = {
            db: 0.0 if exact_db is not None and db >= exact_db else _refit_mse(problem, db, steps)
            for db in _tracked(limits)
        }
        method = "The data's spectrum is cut to the limit" + (
            f", then refined for up to {steps} steps." if steps else ", and not refined."
        )
    found[0.0] = MeanSquaredError(target).value(np.eye(circuit.modes))
    # Whatever one limit allows, a higher one allows too.
    best = np.minimum.accumulate([found[db] for db in sorted(found)]).tolist()
    return Budget(list(map(Allowance, sorted(found), best)), exact_db, method)


def _tracked(limits: list[float]) -> Iterable[float]:
    return progress.track(limits, "Refitting with less squeezing")


def _refit_mse(problem: Problem, limit_db: float, steps: int) -> float:
    bounded = replace(problem, squeezing_bounds=(0, limit_db / DB_PER_UNIT_SQUEEZING))
    with progress.shown_by(None):
        return min(best_design(bounded, Spectrum(bounded), steps)[1])


def _clipped_mse(circuit: Circuit, target: Floats, most: float) -> float:
    """Cut the sources, restore their widths in the linear map, and cut its singular values."""
    weaker = replace(
        circuit,
        squeezing=np.minimum(circuit.squeezing, most),
        ancillas=tuple(replace(a, squeezing=min(a.squeezing, most)) for a in circuit.ancillas),
    )
    widths, trained = (np.sqrt(c.source_covariance().diagonal()) for c in (weaker, circuit))
    outer, gains, inner = np.linalg.svd(circuit.linear_map * (trained / widths))
    logs, mixed, loss = np.log(gains), (inner * widths**2) @ inner.T, MeanSquaredError(target)

    def mse(offset: float) -> float:
        linear = outer * np.exp(np.clip(logs - offset, -most, most))
        lossless = linear @ mixed @ linear.T
        return loss.value(correlation_of(after_loss(lossless, circuit.transmission)))

    # The affine map undoes a common gain, so the window of allowed gains may slide.
    return min(map(mse, [0, *np.linspace(logs.min() + most, logs.max() - most, 7)]))
