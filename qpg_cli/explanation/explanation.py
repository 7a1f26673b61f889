"""Everything that `qpg explain` says about a model, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from qpg_cli.explanation.factors import Factor, Source, pattern, sources_of, stretch_factors
from qpg_cli.explanation.layers import Stage, stages
from qpg_cli.explanation.sensitivity import Sensitivity, sensitivity, trial_count
from qpg_cli.explanation.squeezing_budget import HARDWARE_DB, Budget, squeezing_budget
from qpg_cli.model import Model
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.moments import split_at_mesh

# Past this, whole matrices would make the JSON tens of megabytes.
_MOST_MODES_IN_FULL = 100


@dataclass(frozen=True, eq=False)
class Explanation:
    """`sources` are in order of their share, the largest first."""

    model: Model
    target: Floats
    stages: Sequence[Stage]
    sources: Sequence[Source]
    stretch: Sequence[Factor]
    budget: Budget
    sensitivity: Sequence[Sensitivity]

    @classmethod
    def of(cls, model: Model, target: Floats) -> "Explanation":
        circuit = model.circuit
        return cls(
            model,
            target,
            stages(circuit),
            sorted(sources_of(circuit), key=lambda source: -round(source.share, 12)),
            stretch_factors(circuit),
            squeezing_budget(circuit, target),
            sensitivity(circuit, target),
        )

    @property
    def factors(self) -> list[Factor]:
        """The sources' factors, the largest first."""
        return by_share([factor for source in self.sources for factor in source.factors])

    @property
    def stretch_squeezing(self) -> list[float]:
        channel = split_at_mesh(self.model.circuit)[1]
        return [r for column in channel if column.kind == "squeeze" for r in column.values.tolist()]

    @property
    def ancillas(self) -> list[tuple[float, Floats]]:
        """Each one's squeezing and its cross-Kerr strengths."""
        neighbours = pairwise(self.model.circuit.columns())
        return [(float(a.values[0]), b.values) for a, b in neighbours if b.kind == "cross_kerr"]

    @property
    def has_pairs(self) -> bool:
        return any(len(source.modes) == 2 for source in self.sources)

    @property
    def vacuum_share(self) -> float:
        """The share of the variance that is vacuum noise, let in by loss."""
        variances = self.stages[-1].covariance.diagonal()
        return float(np.mean((1 - self.model.circuit.transmission) / variances))

    @property
    def mse_full(self) -> float:
        return self.mse_after(self.stages[-1])

    def mse_after(self, stage: Stage) -> float:
        return float(np.mean((stage.correlation - self.target) ** 2))

    def reading(self, factor: Factor) -> str:
        common = "common factor" if self.model.kind == "values" else "market"
        return pattern(factor, self.model.assets, common)

    def summary(self) -> dict[str, Any]:
        circuit = self.model.circuit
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
            "stretch": [
                self._factor(factor) | {"squeezing_db": r * DB_PER_UNIT_SQUEEZING}
                for factor, r in zip(self.stretch, self.stretch_squeezing, strict=True)
            ],
            "vacuum_share": self.vacuum_share,
            "squeezing_budget": [
                allowance._asdict() | {"hardware": HARDWARE_DB.get(allowance.squeezing_db)}
                for allowance in self.budget.allowances
            ],
            "squeezing_budget_method": self.budget.method,
            "squeezing_needed_db": self.budget.exact_db,
            "sensitivity": [damage._asdict() for damage in self.sensitivity],
            "sensitivity_trials": trial_count(circuit.modes),
        }

    def _layer(self, stage: Stage) -> dict[str, Any]:
        is_small = self.model.circuit.modes <= _MOST_MODES_IN_FULL
        return {
            "layer": stage.layer,
            "mse_full": self.mse_after(stage),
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
            "mean_photons": source.mean_photons,
            "share": source.share,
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


def by_share(factors: Sequence[Factor]) -> list[Factor]:
    return sorted(factors, key=lambda factor: -round(factor.share, 12))
