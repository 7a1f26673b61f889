"""A trained circuit on another device, or behind another transmission, than it was trained for."""

from dataclasses import replace
from typing import Any

import numpy as np

from qpg_cli.config.circuit import DEVICE_KEYS, CircuitConfig
from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.model import Model
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.device import PLATFORMS, Device


def on_hardware(model: Model, trained: CircuitConfig, wanted: CircuitConfig) -> Model:
    """The same model if the hardware is the same. Otherwise the gates keep their settings, but for
    squeezing that a new preset lacks, and the affine map is set again to keep each output's mean
    and variance."""
    circuit, device = model.circuit, wanted.hardware()
    if device != trained.hardware() or wanted.device != trained.device:
        most = np.inf
        if wanted.device and wanted.device != trained.device:
            most = PLATFORMS[wanted.device].squeezing_db / DB_PER_UNIT_SQUEEZING
        circuit = circuit.on_device(device or Device(), most)
    transmission = wanted.per_mode("transmission", circuit.modes)
    if not np.array_equal(transmission, trained.per_mode("transmission", circuit.modes)):
        circuit = circuit.with_transmission(transmission)
    if circuit is model.circuit:
        return model
    scale = model.scale * model.raw_deviation / np.sqrt(circuit.covariance().diagonal())
    return replace(
        model.one_day(), circuit=circuit, scale=scale, shift=model.mean - scale * circuit.mean()
    )


def loss_effect(model: Model, hardware: CircuitConfig, target: Floats) -> dict[str, Any]:
    """The fit to the training data's correlations, on this hardware."""
    metrics = correlation_metrics(target, model.circuit.correlation())
    return {
        "transmission": model.circuit.transmission.tolist(),
        "device": hardware.model_dump(include=set(DEVICE_KEYS), exclude_none=True),
        **{key: metrics.get(key) for key in ("mse_full", "max_residual", "sign_agreement")},
        "raw_deviation_mean": float(np.mean(model.raw_deviation)),
        "has_mesh": any(column.kind == "beamsplitter" for column in model.circuit.columns()),
        "squeezing_db": model.circuit.squeezing_db,
    }
