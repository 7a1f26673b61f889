"""Second moments of the positions along a gate list, whichever family made it.

The sources are the gates before the first beam splitter, and the channel is the rest.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, NoExactForm
from qpg_cli.optics.gates import Column
from qpg_cli.optics.sources import Sources


def split_at_mesh(circuit: Circuit) -> tuple[list[Column], list[Column]]:
    """The sources' columns, and those of the channel that follows."""
    columns = list(circuit.columns())
    is_channel = [c.kind in ("beamsplitter", "loss") or c.layer == "stretch" for c in columns]
    cut = is_channel.index(True) if any(is_channel) else len(columns)
    return columns[:cut], columns[cut:]


def sources_in(columns: Iterable[Column], modes: int) -> Sources:
    """The squeezers, phases and Kerr gates on the measured modes."""
    squeezing: list[float] = []
    settings = {"phase": np.zeros(modes), "kerr": np.zeros(modes)}
    for column in columns:
        if column.kind in settings:
            settings[column.kind][column.modes[:, 0]] += column.values
        elif column.kind.startswith("squeeze") and column.modes.max() < modes:
            squeezing += column.values.tolist()
        elif column.kind not in ("squeeze2", "cross_kerr"):
            raise NoExactForm(f"These sources hold a gate, {column.kind}, beyond the paper's.")
    return Sources(np.array(squeezing), settings["phase"], settings["kerr"])


def source_covariance(columns: Sequence[Column], modes: int) -> Floats:
    """An ancilla's thermal photons turn the modes that its cross-Kerr gates reach."""
    sources, ratios, rotation = sources_in(columns, modes), {}, np.ones(1, complex)
    for column in columns:
        if column.kind == "squeeze2":
            ratios[column.modes[0, 0]] = math.tanh(column.values[0]) ** 2
        elif column.kind == "cross_kerr":
            ratio, angles = ratios[column.modes[0, 1]], np.zeros(modes)
            angles[column.modes[:, 0]] = column.values
            rotation = rotation * (1 - ratio) / (1 - ratio * np.exp(2j * angles))
    return sources.covariance(rotation=rotation)


def position_map(columns: Iterable[Column], modes: int) -> Floats:
    """What beam splitters, squeezers and loss do to the positions, vacuum noise apart."""
    matrix = np.eye(modes)
    for column in columns:
        first = column.modes[:, 0]
        if column.kind == "beamsplitter":
            turned = matrix[first] + 1j * matrix[column.modes[:, 1]]
            turned *= np.exp(1j * column.values)[:, None]
            matrix[first], matrix[column.modes[:, 1]] = turned.real, turned.imag
        elif column.kind in ("squeeze", "loss"):
            gain = np.sqrt(column.values) if column.kind == "loss" else np.exp(-column.values)
            matrix[first] *= gain[:, None]
        else:
            raise NoExactForm(f"A gate, {column.kind}, mixes positions with momenta.")
    return matrix


def through(covariance: Floats, columns: Iterable[Column]) -> Floats:
    """The positions' covariance after a channel."""
    for is_loss, alike in groupby(columns, lambda column: column.kind == "loss"):
        matrix = position_map(alike, len(covariance))
        covariance = matrix @ covariance @ matrix.T + is_loss * np.diag(1 - matrix.diagonal() ** 2)
    return covariance


def layer_covariances(circuit: Circuit) -> Iterator[tuple[str, Floats]]:
    """What the detectors would see if the circuit ended after each layer."""
    sources, channel = split_at_mesh(circuit)
    for layer, end in {column.layer: end for end, column in enumerate(sources, 1)}.items():
        yield layer, (covariance := source_covariance(sources[:end], circuit.modes))
    for layer, columns in groupby(channel, attrgetter("layer")):
        yield layer, (covariance := through(covariance, columns))
