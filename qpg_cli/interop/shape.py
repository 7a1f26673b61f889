"""Our engine's skewness and kurtosis of each output, for a replay to be held against."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, NoExactForm

# The characteristic function is interpolated at so many nodes, this many deviations⁻¹ from zero.
_NODES, _REACH = 24, 0.6
_DERIVATIVE_ACCURACY = 1e-6  # a fourth derivative magnifies rounding a millionfold and more


class Shape(NamedTuple):
    """`values` holds the skewness, then the excess kurtosis."""

    values: Floats
    origin: str
    accuracy: float


def engine_shape(circuit: Circuit) -> Shape | None:
    with suppress(NoExactForm):
        return Shape(np.array([circuit.skewness(), circuit.excess_kurtosis()]), "our engine", 0.0)
    with suppress(NoExactForm):
        return Shape(_derivatives(circuit), "our characteristic function", _DERIVATIVE_ACCURACY)
    return None


def _derivatives(circuit: Circuit) -> Floats:
    """At zero, the n-th derivative of a characteristic function is iⁿ times the n-th moment."""
    deviation, nodes = np.sqrt(circuit.covariance().diagonal()), chebyshev.chebpts1(_NODES)
    positive = nodes[_NODES // 2 :]
    frequencies = np.multiply.outer(_REACH * positive, np.diag(1 / deviation)).reshape(
        -1, circuit.modes
    )
    centred = circuit.characteristic(frequencies) * np.exp(-1j * frequencies @ circuit.mean())
    values = centred.reshape(len(positive), -1)
    series = chebyshev.chebfit(nodes, np.vstack([values[::-1].conj(), values]), _NODES - 1)
    third, fourth = (
        chebyshev.chebval(0, chebyshev.chebder(series, order)) / (1j * _REACH) ** order
        for order in (3, 4)
    )
    return np.array([third.real, fourth.real - 3])
