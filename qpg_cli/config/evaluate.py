"""The `evaluate` section."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.optics import Floats
from qpg_cli.settings import OneOrMany, Section


def _one_message(weights: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(weights)
    except ValidationError:
        raise ValueError(
            "evaluate.weights must be finite numbers, one an asset as in [0.6, 0.4] or by name as "
            f"in {{AAPL: 0.6, TLT: 0.4}}; got {weights!r:.80}."
        ) from None


Weight = Annotated[float, Field(ge=-1e15, le=1e15)]
Weights = Annotated[
    dict[str, Weight] | Annotated[tuple[Weight, ...], OneOrMany], WrapValidator(_one_message)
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
