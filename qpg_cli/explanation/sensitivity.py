"""How the fit suffers when the angles or the phases are set imprecisely."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, after_loss, correlation_of

_ERRORS = (0.001, 0.01, 0.1)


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
    found = []
    for settings, error in progress.track(cases, "Disturbing the settings"):
        rng = np.random.default_rng(0)
        scores = []
        for _ in range(trial_count(circuit.modes)):
            residual = correlation_of(_DISTURBED[settings](circuit, error, rng)) - target
            scores.append((np.mean(residual**2), np.abs(residual).max()))
        found.append(Sensitivity(settings, error, *np.mean(scores, axis=0).tolist()))
    return found


def _with_wrong_angles(circuit: Circuit, error: float, rng: np.random.Generator) -> Floats:
    stretch = circuit.stretch
    if stretch:
        stretch = replace(stretch, angles=rng.normal(stretch.angles, error))
    return replace(circuit, angles=rng.normal(circuit.angles, error), stretch=stretch).covariance()


def _with_wrong_phases(circuit: Circuit, error: float, rng: np.random.Generator) -> Floats:
    sources = replace(circuit, phases=rng.normal(circuit.phases, error)).source_covariance()
    return after_loss(circuit.linear_map @ sources @ circuit.linear_map.T, circuit.transmission)


_DISTURBED: dict[str, Callable[[Circuit, float, np.random.Generator], Floats]] = {
    "angles": _with_wrong_angles,
    "phases": _with_wrong_phases,
}
