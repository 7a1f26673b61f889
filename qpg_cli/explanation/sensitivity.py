"""How the fit suffers when the angles or the phases are set imprecisely."""

from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, correlation_of
from qpg_cli.optics.gates import Column
from qpg_cli.optics.moments import source_covariance, split_at_mesh, through

_ERRORS = (0.001, 0.01, 0.1)
_DISTURBED = {"angles": "beamsplitter", "phases": "phase"}


class Sensitivity(NamedTuple):
    """Means over the trials, with a normal error of deviation `error_rad` on every setting."""

    settings: str
    error_rad: float
    mse_full: float
    max_residual: float


def trial_count(modes: int) -> int:
    """A trial costs O(N³), and a wide one already averages over many errors."""
    return int(np.clip(2e6 / modes**3 + 600 / modes, 2, 200))


def sensitivity(circuit: Circuit, target: Floats) -> list[Sensitivity]:
    """By Monte Carlo over the errors, with exact moments in each trial. The seed is fixed."""
    cases = [(settings, error) for settings in _DISTURBED for error in _ERRORS]
    found, parts = [], split_at_mesh(circuit)
    for settings, error in progress.track(cases, "Disturbing the settings"):
        rng = np.random.default_rng(0)
        scores = []
        for _ in range(trial_count(circuit.modes)):
            sources, channel = (_disturbed(c, _DISTURBED[settings], error, rng) for c in parts)
            covariance = through(source_covariance(sources, circuit.modes), channel)
            residual = correlation_of(covariance) - target
            scores.append((np.mean(residual**2), np.abs(residual).max()))
        found.append(Sensitivity(settings, error, *np.mean(scores, axis=0).tolist()))
    return found


def _disturbed(
    columns: list[Column], kind: str, error: float, rng: np.random.Generator
) -> list[Column]:
    return [
        c._replace(values=rng.normal(c.values, error)) if c.kind == kind else c for c in columns
    ]
