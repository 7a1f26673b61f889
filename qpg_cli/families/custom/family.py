"""Fitting and loading `custom`."""

from collections.abc import Sequence
from typing import Any

from qpg_cli.config.layers import checked_layers
from qpg_cli.errors import InputError
from qpg_cli.families.custom.circuit import CustomCircuit
from qpg_cli.families.custom.fit import fit_custom
from qpg_cli.families.custom.layers import Layer
from qpg_cli.families.protocol import SqueezingBudget, stored_numbers
from qpg_cli.optics import Floats

SHRINKS_BY_DEFAULT = True
FITS_SHAPE = True

fit = fit_custom


def load(stored: dict[str, Any], modes: int) -> CustomCircuit:
    checked_layers(tuple(each["kind"] for each in stored["layers"]))
    try:
        return CustomCircuit(
            tuple(
                Layer(each["kind"], stored_numbers(each, "settings")) for each in stored["layers"]
            ),
            stored_numbers(stored, "transmission", 0, 1),
            stored_numbers(stored, "linear_map"),
            float(stored_numbers(stored, "splitter_transmission", 0, 1)),
        )
    except InputError as error:
        raise ValueError(str(error)) from None


def squeezing_budget(
    circuit: CustomCircuit,
    target: Floats,
    limits_db: Sequence[float],
    outcomes: Floats | None = None,
) -> SqueezingBudget:
    method = (
        "The linear map after the detectors makes the correlations exact at any squeezing. "
        "Squeezing buys shape: set circuit.bounds.squeezing and train again to see how much."
    )
    return SqueezingBudget({}, None, method)
