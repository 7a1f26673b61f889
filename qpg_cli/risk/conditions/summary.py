"""What a stress test found. Losses are positive, in simple returns, or in the data's own units."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.conditional import Chance
from qpg_cli.risk.conditions.precedents import Precedents

LOSS_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class Loss(NamedTuple):
    """The portfolio's, under the stress. `quantiles` is by level."""

    mean: float
    quantiles: dict[float, float]


class Scenario(NamedTuple):
    moves: Floats
    loss: float


@dataclass(frozen=True, eq=False)
class StressSummary:
    """Arrays have an entry an asset. Moves are in `units`; `contributions` sum to the mean loss.

    `likeliest` is there if a condition is on a sum, and `precedents` if there are training rows.
    """

    assets: tuple[str, ...]
    units: str
    is_of_returns: bool
    weights: Floats
    given: list[str]
    shots: int
    chance: Chance
    loss: Loss
    mean_moves: Floats
    contributions: Floats
    likeliest: Scenario | None
    precedents: Precedents | None

    @property
    def loss_shares(self) -> Floats | None:
        """Each asset's share of the mean loss. None if the contributions cancel."""
        if abs(self.loss.mean) <= 1e-9 * abs(self.contributions).sum():
            return None
        return self.contributions / self.loss.mean + 0.0

    def as_json(self) -> dict[str, Any]:
        chance, scenario, met = self.chance, self.likeliest, self.precedents
        kind = "density" if chance.is_density else "probability"
        return {
            "given": self.given,
            **dict.fromkeys(["probability", "probability_standard_error"]),
            **{kind: chance.value, f"{kind}_standard_error": chance.standard_error},
            **({"log_density": chance.log_value} if chance.is_density else {}),
            "method": chance.method,
            "trials": chance.trials,
            "effective_sample_size": chance.effective_sample_size,
            "training_days": met
            and {
                "met": len(met.days),
                "of": met.observed,
                "frequency": met.frequency,
                "mean_loss": met.mean_loss,
                "days": [{"date": day.label, "loss": day.loss} for day in met.days],
            },
            "stress": {
                "weights": self._by_asset(self.weights),
                "mean_loss": self.loss.mean,
                "loss_quantiles": {
                    f"{level:g}": loss for level, loss in self.loss.quantiles.items()
                },
                "mean_moves": self._by_asset(self.mean_moves),
                "loss_contributions": self._by_asset(self.contributions),
                "loss_shares": self._by_asset(self.loss_shares),
                "likeliest_scenario": scenario and self._by_asset(scenario.moves),
                "likeliest_loss": scenario and scenario.loss,
            },
        }

    def _by_asset(self, values: Floats | None) -> dict[str, float] | None:
        return None if values is None else dict(zip(self.assets, values.tolist(), strict=True))
