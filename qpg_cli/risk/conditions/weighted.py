"""Trials that meet the conditions by construction, with exact weights.

Each takes a state from the proposal, and then sources from their normal law given that state and
the conditions. A pilot tunes the proposal, and its own trials are thrown away.
"""

import math

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.constraints import Constraints
from qpg_cli.risk.conditions.normal_form import NormalForm, States
from qpg_cli.risk.conditions.proposals import Proposal
from qpg_cli.risk.conditions.resampling import BATCH_VALUES, Batch, effective_size, log_mean
from qpg_cli.risk.conditions.tabled_proposal import TabledProposal
from qpg_cli.risk.conditions.trials import Conditioner

LOG_SMALLEST = math.log(1e-300)
_PILOT_TRIALS, _MOST_PILOT_TRIALS, _MOST_PILOT_VALUES = 2**11, 2**15, 2**23
_MOST_ROUNDS = 16
# A round learns from at least so many effective trials, and the last from at least so many.
_TEMPERED_SIZE, _SETTLED_SIZE = 150, 500
# The pilot ends when a round raises the efficiency by less than this factor, or it is this high.
_WORTHWHILE_GAIN, _GOOD_EFFICIENCY = 1.25, 0.5
_TABLED_EFFICIENCY = 0.7
_CHECKED_TRIALS = 500
_PATIENCE = 3
# A trial takes as long for each of its numbers as this many plain samples of one output.
_COST, _KERR_COST = 3, 20


class WeightedTrials:
    """`efficiency` is the effective trials a trial, and `log_chance` the pilot's estimate."""

    def __init__(
        self, form: NormalForm, constraints: Constraints, rng: np.random.Generator
    ) -> None:
        self.form, self.constraints, self._rng = form, constraints, rng
        self._conditioner = Conditioner(form, constraints)
        self._proposal: Proposal | TabledProposal
        self._least_log_chance = LOG_SMALLEST * max(1, constraints.exact)
        self.values = self._conditioner.trial_values
        self.cost = self.values * (_KERR_COST if form.fitted else _COST)
        self.method = "truncated normal" if form.is_normal else "importance sampling"
        is_one_range = constraints.solved <= constraints.exact + 1
        self.is_closed_form = form.is_normal and self._conditioner.is_deferred and is_one_range
        with progress.task("Finding the ways into the event"):
            states, trials = self._tabled_pilot() or self._pilot()
        size = effective_size(trials.log_weights)
        self.efficiency, self.is_settled = size / len(states.levels), size >= _TEMPERED_SIZE
        self.log_chance = log_mean(trials.log_weights)
        is_held = self.log_chance > self._least_log_chance
        self.is_in_reach = is_held and self._is_resolved(states, trials)

    def batch(self, count: int) -> Batch:
        return self._trials(count)[1]

    def outcomes(self, drafts: Floats) -> Floats:
        blocks = np.array_split(drafts, -(-len(drafts) * self.values // BATCH_VALUES))
        positions = (
            self._conditioner.positions(block, self._rng) for block in blocks if len(block)
        )
        return np.vstack(list(map(self.form.outcomes, positions)))

    @property
    def patience(self) -> float:
        """The trials a row that it is worth to have no row repeated."""
        if self.form.is_normal:
            return _PATIENCE / self.efficiency
        is_all_exact = self.constraints.exact == self.constraints.solved
        # Copies then share only a hidden state.
        return 0 if is_all_exact and self._conditioner.is_deferred else _PATIENCE

    def _trials(self, count: int) -> tuple[States, Batch]:
        states, log_odds = self._proposal.draw(count, self._rng)
        # States that cannot reach the event overflow, and their weight is then rightly 0.
        with np.errstate(all="ignore"):
            log_weights, drafts = self._conditioner.trials(states, self._rng)
        log_weights = np.where(log_weights < np.inf, log_weights + log_odds, -np.inf)
        return states, Batch(log_weights, drafts)

    def _tabled_pilot(self) -> tuple[States, Batch] | None:
        """None unless the event is one linear constraint, which a few sources rule."""
        form, constraints, loadings = self.form, self.constraints, self._conditioner.loadings
        if form.is_normal or not self._conditioner.is_deferred or constraints.solved > 1:
            return None
        ranked = np.argsort(-form.importance(loadings))
        with np.errstate(all="ignore"):
            self._proposal = TabledProposal(
                form, loadings[0], constraints.lower[0], constraints.upper[0], ranked
            )
        states, trials = self._trials(_PILOT_TRIALS)
        is_good = effective_size(trials.log_weights) > _TABLED_EFFICIENCY * _PILOT_TRIALS
        return (states, trials) if is_good else None

    def _pilot(self) -> tuple[States, Batch]:
        self._proposal = Proposal.start(self.form, self._conditioner.loadings)
        count, best, chances = _PILOT_TRIALS, 0.0, []
        most = min(_MOST_PILOT_TRIALS, max(count, _MOST_PILOT_VALUES // self.values))
        for _ in range(_MOST_ROUNDS):
            states, trials = self._trials(count)
            size = effective_size(trials.log_weights)
            is_done = size / count > _GOOD_EFFICIENCY or size / count < _WORTHWHILE_GAIN * best
            if is_done and size >= (_SETTLED_SIZE if count < most else _TEMPERED_SIZE):
                break
            best = max(best, size / count)
            chances.append(log_mean(trials.log_weights))
            if size and len(chances) > 2 and max(chances) < 2 * self._least_log_chance:
                break
            if size and not self.form.is_normal:
                self._proposal = self._proposal.refitted(states, _tempered(trials.log_weights))
            if is_done or not size:
                count = min(2 * count, most)
        return states, trials

    def _is_resolved(self, states: States, trials: Batch) -> bool:
        """Whether the event lies well within the range of the Kerr sources' densities."""
        if not self.form.fitted:
            return True
        weights = np.exp(trials.log_weights - trials.log_weights.max())
        kept = self._rng.choice(len(weights), _CHECKED_TRIALS, p=weights / weights.sum())
        positions, levels = trials.drafts(kept), states.levels[kept]
        return all(s.resolves(positions[:, entries], levels) for entries, s in self.form.fitted)


def _tempered(log_weights: Floats) -> Floats:
    """Weights that sum to 1, flattened by a power if need be so that a few do not rule the rest."""
    size = min(
        max(_TEMPERED_SIZE, math.sqrt(8 * len(log_weights))), np.isfinite(log_weights).sum() / 2
    )
    logs = log_weights - log_weights.max()
    while effective_size(logs) < size:
        logs *= 0.75
    weights = np.exp(logs)
    return weights / weights.sum()
