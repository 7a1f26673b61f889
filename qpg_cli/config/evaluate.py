"""The `evaluate` section."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Discriminator, Field, Tag

from qpg_cli.config.section import OneOrMany, Section
from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.optics import Floats


def _form(weights: Any) -> str:
    return "by-name" if isinstance(weights, dict) else "list"


Weight = Annotated[float, Field(ge=-1e15, le=1e15)]
Weights = Annotated[
    Annotated[tuple[Weight, ...], OneOrMany, Tag("list")]
    | Annotated[dict[str, Weight], Tag("by-name")],
    Discriminator(_form),
]


class EvaluateConfig(Section):
    bins: int = Field(default=50, ge=2, le=10_000)
    marginal_fraction: float = Field(default=1, gt=0, le=1)
    weights: Weights | None = None

    def portfolio(self, assets: Sequence[str]) -> Floats:
        """One weight an asset, as given: not rescaled, and 0 for an asset that is not named."""
        if self.weights is None:
            return np.full(len(assets), 1 / len(assets))
        if isinstance(self.weights, dict):
            for name in self.weights:
                if name not in assets:
                    raise InputError(
                        f"evaluate.weights names {name!r}, which is not one of the assets."
                        + did_you_mean(name, assets)
                    )
            weights = np.array([self.weights.get(asset, 0.0) for asset in assets])
        else:
            weights = np.array(self.weights, float)
        if len(weights) != len(assets):
            raise InputError(
                f"evaluate.weights has {len(weights)} values, but there are {len(assets)} assets. "
                "Give one an asset, or give them by name, as in {AAPL: 0.6, TLT: 0.4}."
            )
        if not weights.any():
            raise InputError("evaluate.weights are all 0. Remove the key for equal weights.")
        return weights
