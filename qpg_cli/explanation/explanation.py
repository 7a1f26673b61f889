"""Everything that `qpg explain` says about a model, as numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from qpg_cli.explanation.factors import Factor, Source, pattern, sources_of, stretch_factors
from qpg_cli.explanation.layers import Stage, stages
from qpg_cli.explanation.parts import Demand, demands, platforms_left
from qpg_cli.explanation.sensitivity import Disturbed, LossDamage, Sensitivity, trial_count
from qpg_cli.explanation.squeezing_budget import Budget, squeezing_budget
from qpg_cli.model import Model
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.phase_space import PhaseSpace
from qpg_cli.optics.settings import detector_outputs, drive_phases, wrapped_columns

# Past this, whole matrices would make the JSON tens of megabytes.
_MOST_MODES_IN_FULL = 100
# A matrix that differs by less from the one before looks the same.
_VISIBLE_CHANGE = 0.05


class DriveAccount(NamedTuple):
    """`deviations_rad` holds the standard deviation of the phase that each gate applies."""

    layer: str
    is_shared: bool
    levels: int
    deviations_rad: list[float]


@dataclass(frozen=True, eq=False)
class Explanation:
    """`sources` are in order of their share, the largest first. `stretch` has each squeezing.

    If `flaws_are_partial`, `sensitivity` and `loss` leave out the meshes before a Kerr gate.
    """

    model: Model
    target: Floats
    stages: Sequence[Stage]
    sources: Sequence[Source]
    stretch: dict[Factor, float]
    bill: Sequence[Demand]
    budget: Budget
    sensitivity: Sequence[Sensitivity]
    loss: Sequence[LossDamage]
    flaws_are_partial: bool
    phase_space: PhaseSpace | None

    @classmethod
    def of(cls, model: Model, target: Floats, rows: Floats | None = None) -> "Explanation":
        """`rows` are the training observations, if there are any."""
        circuit = model.circuit
        disturbed = Disturbed(circuit, target)
        # With memory, each row had a circuit of its own, so this one cannot score them.
        outcomes = None if rows is None or model.memory else (rows - model.shift) / model.scale
        return cls(
            model,
            target,
            stages(circuit),
            sorted(sources_of(circuit), key=lambda source: -round(source.share, 12)),
            dict(stretch_factors(circuit)),
            demands(circuit),
            squeezing_budget(circuit, target, outcomes),
            disturbed.sensitivity(),
            disturbed.loss(),
            disturbed.is_partial,
            circuit.phase_space(),
        )

    @property
    def factors(self) -> list[Factor]:
        """The sources' factors, the largest first."""
        return by_share([factor for source in self.sources for factor in source.factors])

    @property
    def telling_stages(self) -> list[Stage]:
        """Those that visibly change the correlations."""
        found, last = [], np.eye(len(self.target))
        for stage in self.stages:
            if np.abs(self._in_order(stage) - last).max() > _VISIBLE_CHANGE:
                found.append(stage)
                last = self._in_order(stage)
        return found

    @property
    def ancillas(self) -> list[tuple[float, Floats]]:
        """Each one's squeezing and its cross-Kerr strengths."""
        neighbours = pairwise(wrapped_columns(self.model.circuit))
        return [(float(a.values[0]), b.values) for a, b in neighbours if b.kind == "cross_kerr"]

    @property
    def drives(self) -> list[DriveAccount]:
        circuit, found = self.model.circuit, []
        for column in (column for column in circuit.columns() if column.kind == "drive"):
            drive = circuit.drives[column.layer]
            phases, chances = drive_phases(column, drive), drive.probabilities
            deviations = np.sqrt(chances @ (phases - chances @ phases) ** 2).tolist()
            found.append(DriveAccount(column.layer, drive.is_shared, len(chances), deviations))
        return found

    @property
    def has_pairs(self) -> bool:
        return any(len(source.modes) == 2 for source in self.sources)

    @property
    def vacuum_share(self) -> float | None:
        """The share of the variance that is noise from loss and jitter after the sources."""
        rest = 1 - sum(source.share for source in self.sources)
        return max(round(rest, 12), 0.0) if self.factors else None

    @property
    def mse_full(self) -> float:
        return self.mse_after(self.stages[-1])

    def mse_after(self, stage: Stage) -> float:
        return float(np.mean((self._in_order(stage) - self.target) ** 2))

    def _in_order(self, stage: Stage) -> Floats:
        """The correlations in the assets' order, which a chip's modes need not keep."""
        outputs = detector_outputs(self.model.circuit)
        if outputs is None or stage is self.stages[-1]:
            return stage.correlation
        modes = np.argsort(outputs)
        return stage.correlation[np.ix_(modes, modes)]

    def reading(self, factor: Factor) -> str:
        common = "common factor" if self.model.kind == "values" else "market"
        return pattern(factor, self.model.assets, common)

    def summary(self) -> dict[str, Any]:
        circuit, budget = self.model.circuit, self.budget
        return {
            "assets": list(self.model.assets),
            "layers": [self._layer(stage) for stage in self.stages],
            "sources": [self._source(source) for source in self.sources],
            "ancillas": [
                {
                    "squeezing_db": squeezing * DB_PER_UNIT_SQUEEZING,
                    "mean_photons": float(np.sinh(squeezing) ** 2),
                    "cross_kerr": cross_kerr.tolist(),
                }
                for squeezing, cross_kerr in self.ancillas
            ],
            "drives": [drive._asdict() for drive in self.drives],
            "stretch": [
                self._factor(factor) | {"squeezing_db": r * DB_PER_UNIT_SQUEEZING}
                for factor, r in self.stretch.items()
            ],
            "hardness": self.phase_space.summary() if self.phase_space else None,
            "vacuum_share": self.vacuum_share,
            "parts": [asdict(demand) for demand in self.bill],
            "platforms": platforms_left(self.bill),
            "squeezing_budget": [
                allowance._asdict() | {"hardware": budget.hardware.get(allowance.squeezing_db)}
                for allowance in budget.allowances
            ],
            "squeezing_budget_method": budget.method,
            "squeezing_needed_db": budget.exact_db,
            "sensitivity": [damage._asdict() for damage in self.sensitivity],
            "sensitivity_trials": trial_count(circuit.modes),
            "loss_sensitivity": [damage._asdict() for damage in self.loss],
        }

    def _layer(self, stage: Stage) -> dict[str, Any]:
        is_small = self.model.circuit.modes <= _MOST_MODES_IN_FULL
        return {
            "layer": stage.layer,
            "mse_full": self.mse_after(stage),
            "means": stage.mean.tolist(),
            "variances": stage.covariance.diagonal().tolist(),
            "correlation": stage.correlation.tolist() if is_small else None,
        }

    def _source(self, source: Source) -> dict[str, Any]:
        return {
            "name": source.name,
            "modes": list(source.modes),
            "squeezing_db": source.squeezing * DB_PER_UNIT_SQUEEZING,
            "phase": source.phase,
            "kappa": source.kappa,
            "displacement": source.displacement,
            "mean_photons": source.mean_photons,
            "share": source.share if source.factors else None,
            "factors": [self._factor(factor) for factor in by_share(source.factors)],
        }

    def _factor(self, factor: Factor) -> dict[str, Any]:
        assets = self.model.assets
        strongest = factor.strongest(_MOST_MODES_IN_FULL)
        return {
            "name": factor.name,
            "share": factor.share,
            "pattern": self.reading(factor),
            "loadings": {assets[i]: float(factor.loadings[i]) for i in strongest},
        }


def by_share(factors: Iterable[Factor]) -> list[Factor]:
    return sorted(factors, key=lambda factor: -round(factor.share, 12))
