"""A chip's fixed errors, from all the rounds that were measured on it.

Each squeezing, source phase and angle is off by a normal error. The estimate is the posterior's
mode, and the spread of each kind of error is itself estimated, by MacKay's evidence updates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from qpg_cli import progress
from qpg_cli.calibration.measurement import Measurement
from qpg_cli.optics import Floats
from qpg_cli.training.device.least_squares import levenberg_marquardt
from qpg_cli.training.device.response import Chip

# Before any shots: r, a source's phase and an angle. Each guess weighs as one measured error.
_GUESSED_SPREADS = np.array([0.01, 0.02, 0.05])
# A million shots make a narrow, curved valley, so the descent first takes them for fewer.
_FEWER_SHOTS = (1e3, 3e4, np.inf, np.inf)
_STEPS = 25


@dataclass(frozen=True, eq=False)
class Round:
    """`settings` are in the order of `Chip.phased`. The measurement is by asset."""

    settings: Floats
    measured: Measurement


@dataclass(frozen=True, eq=False)
class Estimate:
    """`determined` is the effective number of errors that the shots have fixed."""

    errors: Floats
    standard_errors: Floats
    determined: float


class _Posterior:
    """−2·log of it, as a function of the errors in units of their spreads."""

    def __init__(
        self,
        chip: Chip,
        rounds: Sequence[Round],
        spreads: Floats,
        most_shots: float,
        scaled: Floats,
    ) -> None:
        self._spreads, self._scaled, self._terms = spreads, scaled, []
        self.cost = float(scaled @ scaled)
        for one in rounds:
            response = chip.phased(one.settings + spreads * scaled)
            share = min(most_shots / one.measured.weight, 1)
            self.cost += share * one.measured.deviance(response.covariance)
            self._terms.append((response, one.measured.covariance, share * one.measured.weight))

    def gradient(self) -> Floats:
        total = 2 * self._scaled
        for response, measured, weight in self._terms:
            inverse = np.linalg.inv(response.covariance)
            slope = inverse @ (response.covariance - measured) @ inverse
            total += weight * self._spreads * response.gradient((slope + slope.T) / 2)
        return total

    def curvature(self) -> Floats:
        """The prior's precision, plus Fisher's information."""
        total = np.eye(len(self._scaled))
        for response, _, weight in self._terms:
            rows, columns = np.triu_indices(len(response.covariance))
            whitening = np.linalg.inv(np.linalg.cholesky(response.covariance))
            jacobian = response.tangents(whitening).entries()
            jacobian *= np.sqrt(weight / (1 + (rows == columns)))
            jacobian *= self._spreads[:, None]
            total += jacobian @ jacobian.T
        return total


def estimate(chip: Chip, rounds: Sequence[Round], start: Floats) -> Estimate:
    """The rounds' covariances must be by mode. `start` is the last estimate, or zeros."""
    sources = chip.layout.sources
    kinds = np.repeat([0, 1, 2], [sources, sources, chip.mesh.splitters])
    errors, spreads = start, _GUESSED_SPREADS[kinds]
    free = np.full(len(start), -np.inf), np.full(len(start), np.inf)
    for most_shots in progress.track(_FEWER_SHOTS, "Estimating the errors"):
        posterior = partial(_Posterior, chip, rounds, spreads, most_shots)
        scaled = levenberg_marquardt(posterior, errors / spreads, free, _STEPS, damping=1).point
        unknown = np.linalg.inv(posterior(scaled).curvature()).diagonal()
        errors = spreads * scaled
        found = Estimate(errors, spreads * np.sqrt(unknown), float((1 - unknown).sum()))
        squares = np.bincount(kinds, errors**2, 3) + _GUESSED_SPREADS**2
        spreads = np.sqrt(squares / (np.bincount(kinds, 1 - unknown, 3) + 1))[kinds]
    return found
