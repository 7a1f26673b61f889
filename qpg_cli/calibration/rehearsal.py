"""An imitated chip with hidden errors, on which the loop can be rehearsed."""

import zlib
from dataclasses import replace

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.model import Model
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.device_errors import CircuitWithErrors, on_a_chip, with_errors


def imitated(circuit: Circuit, spread: float, chip_seed: int) -> CircuitWithErrors:
    """Its settings on a chip whose angles have normal errors. The seed stands for the chip."""
    dialled = on_a_chip(circuit).as_set()
    of_angles = spread * np.random.default_rng(chip_seed).standard_normal(len(dialled.angles))
    return with_errors(dialled, np.concatenate([np.zeros(2 * dialled.layout.sources), of_angles]))


def rehearsal(
    model: Model, spread: float | None, chip_seed: int, seed: int
) -> tuple[Model, np.random.Generator]:
    """The model on that chip, and a generator for its shots.

    Other settings get other noise from the same seed. Noise that repeated from round to round
    would be calibrated away, and the chip would look better than any can.
    """
    if spread is None or not 0 <= spread <= np.pi:
        raise InputError(
            "An imitated chip needs --chip-errors between 0 and π rad, such as 0.05; "
            f"got {'none' if spread is None else spread}."
        )
    circuit = imitated(model.circuit, spread, chip_seed)
    rng = np.random.default_rng([seed, zlib.crc32(circuit.angles.tobytes())])
    return replace(model, circuit=circuit), rng
