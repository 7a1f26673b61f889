"""A trained circuit behind another transmission than it was trained for."""

from dataclasses import replace
from typing import Any

import numpy as np

from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.model import Model
from qpg_cli.optics import Floats


def with_transmission(model: Model, transmission: Floats) -> Model:
    """No gate changes. The affine map is calibrated again, so each output keeps its moments."""
    changed = replace(model, circuit=model.circuit.with_transmission(transmission))
    scale = model.scale * model.raw_deviation / changed.raw_deviation
    return replace(changed, scale=scale, shift=model.mean - scale * changed.circuit.mean())


def loss_effect(trained: Model, changed: Model, target: Floats) -> dict[str, Any]:
    """The fit to the training data's correlations, with each transmission."""

    def figures(model: Model) -> dict[str, Any]:
        metrics = correlation_metrics(target, model.circuit.correlation())
        return {
            "transmission": model.circuit.transmission.tolist(),
            **{key: metrics.get(key) for key in ("mse_full", "max_residual", "sign_agreement")},
            "raw_deviation_mean": float(np.mean(model.raw_deviation)),
        }

    return {"as_trained": figures(trained), "as_evaluated": figures(changed)}
