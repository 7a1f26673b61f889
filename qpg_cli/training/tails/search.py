"""The sources, and the rotation Q, that make the rows most likely under fixed priors.

The priors weigh the same however many rows there are, so they rule a short sample and fade in a
long one. Settings are searched as logarithms: a value that all modes share, and each mode's own
departure from it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logit

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.ancillas import photon_numbers
from qpg_cli.training.tails.directions import starting_unmixing, volatility_groups
from qpg_cli.training.tails.likelihood import Likelihood, Sources

_MOST_STEPS = 80
_TOLERANCE = 2e-7
# The search sums the ancillas' levels down to this many nats under the likeliest.
_DEPTH = 8.5
_RATIOS = (0.5, 0.5, 0.03)
# Starts in units of exp(−2r), the turn that doubles a source's variance; κ in its square.
_PHASE, _KAPPA, _CROSS_KERR = 1.0, 0.32, (0.5, 0.5, 3.0)
# Precisions of the normal priors.
_SHARED, _RATIO = 1.0, 4.0
_OWN = (10.0, 1.0, 3.0, 3.0, 1.0)
_MARKET_OWN = 0.1
_MARKET_TURN = lambda n: 0.1 * n**3
_TURN_FLOOR, _TURN_SLOPE, _TURN_DEGREES = 3000, 0.75, 0.5
_FARTHEST = 6.0
_MOST_RATIO = 0.8


@dataclass(frozen=True, eq=False)
class Found:
    """standard·`unmixing` are the sources at unit variance.

    `losses` are minus the gain over a normal at each evaluation, in nats a row.
    """

    sources: Sources
    unmixing: Floats
    losses: Floats
    has_converged: bool


class _Point(NamedTuple):
    """Departures from the start, or anything else with one entry a parameter."""

    shared: Floats
    own: Floats
    ratios: Floats
    turns: Floats

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def like(self, flat: Floats) -> "_Point":
        parts = np.split(flat, np.cumsum([part.size for part in self])[:-1])
        return _Point(*(new.reshape(old.shape) for new, old in zip(parts, self, strict=True)))


class Posterior:
    """`kappa` is held if given. `most_ratio` limits each ancilla's q."""

    def __init__(
        self,
        standard: Floats,
        target: Floats,
        squeezing: float,
        most_ratio: float,
        kappa: Floats | None,
    ) -> None:
        modes = len(target)
        self._kappa, self._most_ratio = kappa, min(most_ratio, _MOST_RATIO)
        self._ratios = np.minimum(_RATIOS, most_ratio)
        self._likelihood = Likelihood(squeezing, photon_numbers(self._ratios, 0, _DEPTH))
        unit = min(np.exp(-2 * squeezing), 0.2)
        self._settings = np.outer([_PHASE, _KAPPA * unit, *_CROSS_KERR], np.full(modes, unit))
        probe = self._settings.copy()
        probe[2:, 0] *= 2
        probe[1, 0] /= 4
        self._unmixing = starting_unmixing(
            standard, target, self._likelihood.scores(Sources(probe, self._ratios))
        )
        self._rows = standard @ self._unmixing
        self._settings[2:4] *= 1 + np.outer([0.9, -0.9], volatility_groups(self._rows))
        self._pairs = np.triu_indices(modes, 1)
        own = np.outer(_OWN, np.append(_MARKET_OWN, np.ones(modes - 1)))
        unit_columns = self._unmixing / np.linalg.norm(self._unmixing, axis=0)
        kinship = (unit_columns.T @ unit_columns)[self._pairs]
        is_market = self._pairs[0] == 0
        turns = np.where(
            is_market, _MARKET_TURN(modes), 1 / (1 / _TURN_FLOOR + (_TURN_SLOPE * kinship) ** 2)
        )
        self._degrees = np.where(is_market, 30, _TURN_DEGREES)
        self._precision = _Point(
            np.full((len(own), 1), _SHARED), own, np.full(len(self._ratios), _RATIO), turns
        )
        self._normal = -((self._rows**2).sum() + self._rows.size * np.log(2 * np.pi)) / 2

    def maximise(self) -> Found:
        rows, modes = self._rows.shape
        precision, losses = self._precision, []
        # Rough curvatures a row: steps in these units are all of one size.
        curvature = _Point(0.1 * modes**0.5, 0.05, 10.0, 0.5)
        unit = _Point(
            *((c + p / rows) ** -0.5 for c, p in zip(curvature, precision, strict=True))
        ).flat()

        def loss(scaled: Floats) -> tuple[float, Floats]:
            gain, penalty, gradient = self.evaluate(scaled * unit)
            losses.append(-gain / rows)
            return (penalty - gain) / rows, gradient * unit / rows

        lowest, highest = (precision.like(np.full(len(unit), side * _FARTHEST)) for side in (-1, 1))
        highest.ratios[:] = logit(self._most_ratio) - logit(self._ratios)
        bounds = Bounds(lowest.flat() / unit, highest.flat() / unit)
        with progress.task("Raising the likelihood", _MOST_STEPS) as advance:
            result = minimize(
                loss,
                np.zeros(len(unit)),
                jac=True,
                bounds=bounds,
                method="L-BFGS-B",
                callback=lambda _: advance(1),
                options={"maxiter": _MOST_STEPS, "maxcor": 20, "ftol": _TOLERANCE},
            )
        loss(result.x)
        point = precision.like(result.x * unit)
        rotation = 2 * self._resolvent(point.turns) - np.eye(modes)
        return Found(
            self._sources(point),
            self._unmixing @ rotation,
            np.array(losses),
            result.nit < _MOST_STEPS,
        )

    def evaluate(self, flat: Floats) -> tuple[float, float, Floats]:
        """The rows' total gain over a normal, the priors' penalty, and ∇(penalty − gain)."""
        point = self._precision.like(flat)
        sources, resolvent = self._sources(point), self._resolvent(point.turns)
        values, slope, by_rows = self._likelihood(sources, 2 * self._rows @ resolvent - self._rows)
        by_logs = slope.settings * sources.settings
        if self._kappa is not None:
            by_logs[1] = 0
        by_logits = slope.ratios * sources.ratios * (1 - sources.ratios)
        by_skew = resolvent.T @ (self._rows.T @ by_rows) @ resolvent.T
        by_likelihood = _Point(
            by_logs.sum(axis=1), by_logs, by_logits, (by_skew - by_skew.T)[self._pairs]
        )
        penalty, by_penalty = self._penalty(point)
        return values.sum() - self._normal, penalty, by_penalty.flat() - by_likelihood.flat()

    def _penalty(self, point: _Point) -> tuple[float, _Point]:
        """Normal priors, but Student's t on the turns: most stay near zero and a few go far."""
        slope = _Point(*(p * x for p, x in zip(self._precision, point, strict=True)))
        squares = [s * x for s, x in zip(slope, point, strict=True)]
        degrees, turned = self._degrees, squares.pop()
        penalty = sum(part.sum() for part in squares) + (degrees + 1) @ np.log1p(turned / degrees)
        return penalty / 2, slope._replace(turns=slope.turns * (degrees + 1) / (degrees + turned))

    def _sources(self, point: _Point) -> Sources:
        settings = self._settings * np.exp(point.shared + point.own)
        if self._kappa is not None:
            settings[1] = self._kappa
        return Sources(settings, expit(logit(self._ratios) + point.ratios))

    def _resolvent(self, turns: Floats) -> Floats:
        """(I − K/2)⁻¹ for the skew matrix K of the turns. Cayley's Q is twice this, less I."""
        half = np.zeros((self._rows.shape[1],) * 2)
        half[self._pairs] = turns / 2
        return np.linalg.inv(np.eye(len(half)) - half + half.T)
