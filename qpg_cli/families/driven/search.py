"""The sources, and the rotation Q, that make the rows most likely under the priors."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, logit

from qpg_cli import progress
from qpg_cli.families.driven.ancillas import photon_numbers
from qpg_cli.families.driven.directions import starting_unmixing, volatility_groups
from qpg_cli.families.driven.likelihood import Likelihood, Sources
from qpg_cli.families.driven.priors import RATIOS, Parameters, Prior, starting_settings
from qpg_cli.optics import Floats

# Held-out likelihood stops rising after about 40 steps.
_MOST_STEPS = 60
_TOLERANCE = 1e-6
# The search sums the ancillas' levels down to this many nats under the likeliest.
_DEPTH = 8.5
_FARTHEST_DEPARTURE = 6.0
_MOST_RATIO = 0.8


@dataclass(frozen=True, eq=False)
class Estimate:
    """The standardised rows times `unmixing` are the sources, at unit variance.

    `losses` are minus the gain over a normal, in nats a row: at each evaluation, then at the end.
    """

    sources: Sources
    unmixing: Floats
    losses: Floats
    has_converged: bool


class Posterior:
    """For standardised rows with correlations `target`. `kappa` is held if it is given."""

    def __init__(
        self,
        standard: Floats,
        target: Floats,
        squeezing: float,
        most_ratio: float,
        kappa: Floats | None,
    ) -> None:
        self._kappa, self._most_ratio = kappa, min(most_ratio, _MOST_RATIO)
        self._ratios = np.minimum(RATIOS, most_ratio)
        self._likelihood = Likelihood(squeezing, photon_numbers(self._ratios, 0, _DEPTH))
        typical = starting_settings(squeezing, np.zeros(len(target)))
        # A market owes more to volatility, and less to jumps, than an asset's own shocks do.
        typical[1, 0] /= 4
        typical[2:, 0] *= 2
        score = self._likelihood.scores(Sources(typical, self._ratios))
        self._unmixing = starting_unmixing(standard, target, score)
        self._rows = standard @ self._unmixing
        self._settings = starting_settings(squeezing, volatility_groups(self._rows))
        self._pairs = np.triu_indices(len(target), 1)
        self._normal = -((self._rows**2).sum() + self._rows.size * np.log(2 * np.pi)) / 2
        self.prior = Prior(self._unmixing)

    def maximise(self) -> Estimate:
        count, modes = self._rows.shape
        unit, losses = self._step_units(), []

        def loss(scaled: Floats) -> tuple[float, Floats]:
            gain, penalty, gradient = self.evaluate(scaled * unit)
            losses.append(-gain / count)
            return (penalty - gain) / count, gradient * unit / count

        highest = self.prior.precision.like(np.full(len(unit), _FARTHEST_DEPARTURE))
        highest.ratios[:] = logit(self._most_ratio) - logit(self._ratios)
        with progress.task("Raising the likelihood", _MOST_STEPS) as advance:
            result = minimize(
                loss,
                np.zeros(len(unit)),
                jac=True,
                method="L-BFGS-B",
                bounds=Bounds(-_FARTHEST_DEPARTURE / unit, highest.flat() / unit),
                callback=lambda _: advance(1),
                options={"maxiter": _MOST_STEPS, "maxcor": 20, "ftol": _TOLERANCE},
            )
        loss(result.x)
        point = highest.like(result.x * unit)
        unmixing = self._unmixing @ (2 * self._resolvent(point.turns) - np.eye(modes))
        return Estimate(self._sources(point), unmixing, np.array(losses), result.nit < _MOST_STEPS)

    def evaluate(self, flat: Floats) -> tuple[float, float, Floats]:
        """The rows' total gain over a normal, the priors' penalty, and ∇(penalty − gain)."""
        point = self.prior.precision.like(flat)
        sources, resolvent = self._sources(point), self._resolvent(point.turns)
        values, slope, by_rows = self._likelihood(sources, 2 * self._rows @ resolvent - self._rows)
        by_logs = slope.settings * sources.settings
        if self._kappa is not None:
            by_logs[1] = 0
        by_logits = slope.ratios * sources.ratios * (1 - sources.ratios)
        by_skew = resolvent.T @ (self._rows.T @ by_rows) @ resolvent.T
        by_gain = Parameters(
            by_logs.sum(axis=1), by_logs, by_logits, (by_skew - by_skew.T)[self._pairs]
        )
        penalty, by_penalty = self.prior.penalty(point)
        return values.sum() - self._normal, penalty, by_penalty.flat() - by_gain.flat()

    def _step_units(self) -> Floats:
        """From rough curvatures a row, so that the optimiser's steps are all of one size."""
        count, modes = self._rows.shape
        curvatures = zip((0.1 * modes**0.5, 0.05, 10, 0.5), self.prior.precision, strict=True)
        return Parameters(*((own + prior / count) ** -0.5 for own, prior in curvatures)).flat()

    def _sources(self, point: Parameters) -> Sources:
        settings = self._settings * np.exp(point.shared + point.own)
        if self._kappa is not None:
            settings[1] = self._kappa
        return Sources(settings, expit(logit(self._ratios) + point.ratios))

    def _resolvent(self, turns: Floats) -> Floats:
        """(I − K/2)⁻¹ for the skew matrix K of the turns. Cayley's Q is twice this, less I."""
        half = np.zeros((self._rows.shape[1],) * 2)
        half[self._pairs] = turns / 2
        return np.asarray(np.linalg.inv(np.eye(len(half)) - half + half.T), float)
