"""Training a few modes: a race of random starts under Adam, and L-BFGS-B for the winners.

The likelihood has many local maxima, and a start's worth shows early. So most starts get a few
hundred steps, and each round keeps the best for longer. Where steps are cheap, the winners then hop
to neighbouring maxima: some of their settings are shaken, and a better result takes their place.
"""

import math
from itertools import cycle, islice
from typing import NamedTuple

import jax
import numpy as np
import optax
from scipy.optimize import Bounds, minimize

from qpg_cli import progress
from qpg_cli.datasets.moments import Moments
from qpg_cli.families.custom.fock import CutoffExceeded
from qpg_cli.families.custom.likelihood import Evaluation, Likelihood
from qpg_cli.families.custom.search_space import Found, SearchSpace, Spreads
from qpg_cli.optics import Floats
from qpg_cli.optics.normal import inverse_root
from qpg_cli.training.characteristic import filled, log_filling_density


class _Plan(NamedTuple):
    """`lanes` starts step together on `rows` rows each. A round is (starts, steps)."""

    cutoff: int
    lanes: int
    rows: int
    rounds: tuple[tuple[int, int], ...]
    winners: int
    hops: int


# By the number of modes. A step costs about 0.25 ms a start on two, 3 ms on three and 20 on four.
_PLANS = {
    1: _Plan(48, 16, 128, ((64, 300), (16, 900)), winners=4, hops=2),
    2: _Plan(30, 16, 128, ((80, 350), (32, 700)), winners=4, hops=6),
    3: _Plan(22, 4, 256, ((24, 250), (8, 500), (4, 1000)), winners=2, hops=0),
    4: _Plan(16, 1, 512, ((5, 150), (1, 1000)), winners=1, hops=0),
}
_HOP_STEPS, _SHAKEN_SHARE, _SHAKE = 600, 0.25, 3.0  # the last in each setting's own steps
# Weak Kerr gates bend a bright state into a curve, and strong ones split it into clusters.
_SPREADS = (
    Spreads(0.25, 1.5, 0.05),
    Spreads(0.25, 0.8, 0.5),
    Spreads(0.25, 1.0, 0.15),
    Spreads(0.25, 1.0, 0.8),
)
_ADAM = optax.chain(optax.clip_by_global_norm(2.0), optax.scale_by_adam(b2=0.98))
_RATE = 0.13
_POLISHING_EVALUATIONS = 200
_MOST_SCORED_ROWS = 8192  # a few dozen settings are pinned down by these
# Nats for each unit of overflow. The larger ones are for a state that outgrows the largest cutoff.
_PENALTIES = (3.0, 30.0, 300.0)
_FILLINGS = 16  # proposals for the holes of a row


def fit_by_likelihood(
    space: SearchSpace,
    rows: Floats,
    moments: Moments,
    rng: np.random.Generator,
    effort: float = 1.0,
) -> Found:
    """`effort` scales the number of starts and of steps together."""
    plan, share = _PLANS[space.modes], math.sqrt(effort)
    rounds = [
        (plan.lanes * math.ceil(share * starts / plan.lanes), math.ceil(share * steps))
        for starts, steps in plan.rounds
    ]
    search = _Search(Likelihood(space, plan.cutoff), plan, rows, moments, rng)
    spreads = islice(cycle(_SPREADS), rounds[0][0])
    vectors = np.array([search.space.start(each, rng) for each in spreads])
    hops, hop_steps = int(share * plan.hops), math.ceil(share * _HOP_STEPS)
    total = sum(starts * steps for starts, steps in rounds) + hops * hop_steps * plan.lanes
    with progress.task("Training by likelihood", total) as advance:
        for starts, steps in rounds:
            groups = np.split(vectors[:starts], starts // plan.lanes)
            vectors = search.ranked([search.descend(group, steps, advance) for group in groups])
            search.fill_holes(vectors[0])
        vectors = vectors[: plan.winners]
        for _ in range(hops):
            vectors = search.hopped(vectors, hop_steps, advance)
            search.fill_holes(vectors[0])
    vectors = vectors[: math.ceil(share * plan.winners)]
    for penalty in _PENALTIES:
        polished = [
            search.polish(each, penalty) for each in progress.track(list(vectors), "Polishing")
        ]
        vectors = search.ranked([np.array(polished)], penalty)
        found = search.likelihood.found(vectors[0])
        try:
            if found.circuit.few_modes:
                break
        except CutoffExceeded:
            if penalty == _PENALTIES[-1]:
                raise
    return found


class _Search:
    def __init__(
        self,
        likelihood: Likelihood,
        plan: _Plan,
        rows: Floats,
        moments: Moments,
        rng: np.random.Generator,
    ) -> None:
        self.likelihood, self.space, self._plan, self._rng = likelihood, likelihood.space, plan, rng
        self._observed, self._moments = rng.permutation(rows), moments
        self._whitening = inverse_root(moments.correlation)
        self._rows = filled(self._observed, moments, rng) @ self._whitening
        self._update = jax.jit(jax.vmap(_ADAM.update))

    def descend(self, vectors: Floats, steps: int, advance: progress.Advance) -> Floats:
        shape, state = (len(vectors), self._plan.rows), jax.vmap(_ADAM.init)(vectors)
        weights = np.full(shape, 1 / self._plan.rows)
        for step in range(steps):
            batch = self._rows[self._rng.integers(len(self._rows), size=shape)]
            gradient = self.likelihood(vectors, batch, weights, _PENALTIES[0]).gradient
            direction, state = self._update(np.nan_to_num(gradient) * self.space.steps, state)
            rate = _RATE * min(1, 2 * (1 - step / steps) + 0.05)
            vectors = np.clip(
                vectors - rate * self.space.steps * np.array(direction), *self.space.bounds
            )
            advance(len(vectors))
        return vectors

    def ranked(self, groups: list[Floats], penalty: float = _PENALTIES[0]) -> Floats:
        vectors = np.concatenate(groups)
        losses = [
            self._scored(each, 0).loss + penalty * self.likelihood.stepped_overflow(each)
            for each in vectors
        ]
        return vectors[np.argsort(losses)]

    def hopped(self, winners: Floats, steps: int, advance: progress.Advance) -> Floats:
        """Each winner, or the best of its shaken copies if that is better; the best first."""
        copies = np.repeat(winners, self._plan.lanes // len(winners), axis=0)
        is_shaken = self._rng.random(copies.shape) < _SHAKEN_SHARE
        copies += is_shaken * self._rng.normal(0, _SHAKE * self.space.steps, copies.shape)
        copies = self.descend(np.clip(copies, *self.space.bounds), steps, advance)
        rivals = zip(winners, np.split(copies, len(winners)), strict=True)
        return self.ranked([self.ranked([own[None], others])[:1] for own, others in rivals])

    def polish(self, vector: Floats, penalty: float) -> Floats:
        steps, (lowest, highest) = self.space.steps, self.space.bounds

        def loss(scaled: Floats) -> tuple[Floats, Floats]:
            found = self._scored(scaled * steps, penalty)
            return found.loss, found.gradient * steps

        options = {"maxfun": _POLISHING_EVALUATIONS, "maxcor": 30}
        bounds = Bounds(lowest / steps, highest / steps)
        result = minimize(
            loss, vector / steps, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return np.clip(result.x * steps, lowest, highest)

    def fill_holes(self, vector: Floats) -> None:
        """Stochastic EM: draw the holes again, now from this circuit, by importance resampling."""
        holed = np.flatnonzero(np.isnan(self._observed).any(axis=1))
        for start in range(0, len(holed), _MOST_SCORED_ROWS):
            some = holed[start : start + _MOST_SCORED_ROWS]
            rows = np.tile(self._observed[some], (_FILLINGS, 1))
            rows = filled(rows, self._moments, self._rng) @ self._whitening
            odds = self._scored(vector, 0, rows).log_densities - log_filling_density(rows)
            chosen = (odds + self._rng.gumbel(size=len(odds))).reshape(_FILLINGS, -1).argmax(axis=0)
            self._rows[some] = rows[chosen * len(some) + np.arange(len(some))]

    def _scored(self, vector: Floats, penalty: float, rows: Floats | None = None) -> Evaluation:
        """One vector on many rows, which the lanes share out, so that nothing is compiled again."""
        rows = self._rows[:_MOST_SCORED_ROWS] if rows is None else rows
        shape = (-1, self._plan.lanes, self._plan.rows)
        spare = -len(rows) % math.prod(shape[1:])
        weights = np.pad(np.full(len(rows), 1 / len(rows)), (0, spare)).reshape(shape)
        batches = np.pad(rows, ((0, spare), (0, 0))).reshape(*shape, rows.shape[1])
        vectors = np.tile(vector, (self._plan.lanes, 1))
        parts = [
            self.likelihood(vectors, *each, penalty) for each in zip(batches, weights, strict=True)
        ]
        loss, gradient, log_densities = map(np.concatenate, zip(*parts, strict=True))
        return Evaluation(loss.sum(), gradient.sum(axis=0), log_densities.ravel()[: len(rows)])
