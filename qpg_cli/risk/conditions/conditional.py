"""Equally weighted rows from the exact conditional distribution, and the event's chance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import NoExactForm
from qpg_cli.risk.conditions.constraints import Constraints
from qpg_cli.risk.conditions.event import Event
from qpg_cli.risk.conditions.implications import implied_conditions
from qpg_cli.risk.conditions.normal_form import NormalForm
from qpg_cli.risk.conditions.rejection import PlainTrials
from qpg_cli.risk.conditions.resampling import BATCH_VALUES, Reservoir, log_mean
from qpg_cli.risk.conditions.weighted import LOG_SMALLEST, WeightedTrials

# Each state has its own covariance of the conditions, so a trial's cost grows as their cube.
MOST_CONDITIONS = 64
_BLOCK_VALUES, _FEWEST_BLOCK_ROWS = 2**21, 2**12
_FEWEST_BATCH_TRIALS = 2**11
# However few rows are asked for, so that the chance is known to a few percent.
_FEWEST_TRIALS = 2**13
# The effective sample size wanted, as a share of the rows: all of them while the source's
# patience lasts, most while trials are cheap, and never less than half.
_CHEAP_SHARE, _LEAST_SHARE = 0.8, 0.5
_CHEAP_TRIALS_A_ROW, _CHEAP_VALUES = 12, 10**8
# Work is counted in plain samples of one output, of which a second has about 3e7.
_MOST_VALUES = 2 * 10**9
# With this efficiency an event is never too hard: it is the number of shots that makes a job long.
_EASY = 0.01


@dataclass(frozen=True)
class Chance:
    """The event's probability or, with an exact value, its density in the conditions' units."""

    log_value: float
    relative_error: float
    is_density: bool
    method: str
    trials: int
    effective_sample_size: float

    @property
    def value(self) -> float | None:
        """None for a density that floating point cannot hold, as with many exact values."""
        return math.exp(self.log_value) if abs(self.log_value) < -LOG_SMALLEST else None

    @property
    def standard_error(self) -> float | None:
        """0 where the value is exact."""
        return self.value and self.value * self.relative_error

    @property
    def probability(self) -> float | None:
        return None if self.is_density else self.value

    @property
    def density(self) -> float | None:
        return self.value if self.is_density else None


class ConditionalSampler:
    """Making one runs a short pilot, and refuses an event that cannot give `shots` rows."""

    def __init__(self, event: Event, shots: int, rng: np.random.Generator) -> None:
        self.event, self._shots, self._rng = event, shots, rng
        self.weighted: WeightedTrials | None = None
        self._source = source = self._chosen()
        self._trials = self._rows = self._squared_copies = 0
        self._log_sums = np.full(2, -np.inf)  # of the weights, and of their squares
        affordable = math.ceil(_MOST_VALUES * source.efficiency / source.cost)
        if shots > affordable and source.efficiency < _EASY:
            raise self._too_hard(f"Ask for at most -n {affordable}, or loosen")

    @property
    def chance(self) -> Chance:
        """From every trial so far."""
        trials, (log_sum, log_squares) = self._trials, self._log_sums.tolist()
        log_value = log_sum - math.log(trials)
        variance = math.exp(log_squares - 2 * log_sum) - 1 / trials
        # That every trial came out alike does not show that the next one would.
        error = 0.0 if self._source.is_closed_form else math.sqrt(max(variance, 1 / trials**2))
        if is_density := self.event.has_exact_value:
            assert self.weighted
            log_value += self.weighted.constraints.log_stretch
        size = self._rows**2 / self._squared_copies
        log_value = log_value if is_density else min(log_value, 0)
        return Chance(log_value, error, is_density, self._source.method, trials, size)

    def blocks(self) -> Iterator[Floats]:
        """Homodyne outcomes of shape (rows, N), `shots` rows in all, in bounded memory."""
        most = max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // len(self.event.model.assets))
        count = -(-self._shots // most)
        for index in range(count):
            yield self._block((self._shots + index) // count)

    def _block(self, rows: int) -> Floats:
        source, reservoir, tried = self._source, Reservoir(rows, self._rng), 0
        expected = rows / source.efficiency
        goal = max(round(expected), _FEWEST_TRIALS - self._trials)
        while True:
            self._try(goal - tried, reservoir)
            tried, goal = goal, goal + goal // 4 + 1
            squares = int(np.square(copies := reservoir.copies()).sum())
            if 0 < squares * self._wanted_share(tried / rows) <= rows:
                self._rows, self._squared_copies = self._rows + rows, self._squared_copies + squares
                return source.outcomes(reservoir.drafts(copies))
            if tried > 10 * expected and tried * source.cost > 4 * _MOST_VALUES:
                raise self._too_hard("Ask for fewer with -n, or loosen")

    def _try(self, trials: int, reservoir: Reservoir) -> None:
        batches = -(-trials // max(_FEWEST_BATCH_TRIALS, BATCH_VALUES // self._source.values))
        for index in range(batches):
            batch = self._source.batch(count := (trials + index) // batches)
            reservoir.add(batch)
            sums = [log_mean(power * batch.log_weights) + math.log(count) for power in (1, 2)]
            self._log_sums = np.logaddexp(self._log_sums, sums)
        self._trials += trials

    def _wanted_share(self, trials_a_row: float) -> float:
        if trials_a_row < self._source.patience:
            return 1
        work = trials_a_row * self._shots * self._source.cost
        is_cheap = trials_a_row < _CHEAP_TRIALS_A_ROW and work < _CHEAP_VALUES
        return _CHEAP_SHARE if is_cheap else _LEAST_SHARE

    def _chosen(self) -> WeightedTrials | PlainTrials:
        try:
            self.weighted = weighted = self._weighted()
        except NoExactForm as reason:
            if self.event.has_exact_value:
                raise InputError(
                    f"--given cannot fix an exact value here. {reason} Give a range instead, with "
                    "one --given for > and one for <."
                ) from None
            return self._plain()
        if not weighted.is_in_reach:
            raise self._refusal("The circuit cannot reach this event: it is too rare to compute.")
        if self.event.has_exact_value:
            if not weighted.is_settled:
                raise self._refusal("The circuit reaches this event too rarely to draw from it.")
            return weighted
        is_common = (
            math.exp(min(weighted.log_chance, 0)) * weighted.cost
            > weighted.efficiency * weighted.values
        )
        if not weighted.is_settled or (weighted.efficiency < _EASY and is_common):
            return self._plain()
        return weighted

    def _weighted(self) -> WeightedTrials:
        circuit, conditions = self.event.model.circuit, implied_conditions(self.event)
        is_curved = any(c.units == "simple" and len(c.columns) > 1 for c in conditions)
        if len(conditions) > MOST_CONDITIONS and (is_curved or not circuit.is_gaussian):
            raise NoExactForm(
                f"At most {MOST_CONDITIONS} assets or sums can be solved for at once."
            )
        form = NormalForm.of(circuit, self._rng)
        return WeightedTrials(form, Constraints.of(conditions, self.event.model, form), self._rng)

    def _plain(self) -> PlainTrials:
        plain = PlainTrials(self.event, self._rng)
        if not plain.is_settled:
            # The upper end of a 95% interval for so few rows.
            most = (3 + 1.6 * plain.kept) / plain.tried
            raise self._refusal(
                f"The event is too rare to draw from this circuit: its probability is under "
                f"{most:.1g} ({plain.kept} of {plain.tried:,} trials met it)."
            )
        return plain

    def _too_hard(self, advice: str) -> InputError:
        each = math.ceil(1 / self._source.efficiency)
        cause = (
            f"The event is too rare to draw {self._shots:,} samples: each takes {each:,} trials."
        )
        return self._refusal(cause, advice)

    def _refusal(self, cause: str, advice: str = "Loosen") -> InputError:
        return InputError(
            f"{cause} {advice} --given, whose thresholds are in --units {self.event.units}."
        )
