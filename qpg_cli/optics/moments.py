"""Means and second moments along a gate list, whichever family made it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, Drive, NoExactForm
from qpg_cli.optics.gates import SQUEEZERS, Column
from qpg_cli.optics.ladder import PASSIVE, Ladder, passive_map
from qpg_cli.optics.settings import drive_phases
from qpg_cli.optics.sources import Sources

NONLINEAR = ("kerr", "subtract")
# These only turn a mode, so they commute with a Kerr gate, and with loss.
TURNS = ("phase", "jitter", "drive", "cross_kerr")
_RANDOM_TURNS = TURNS[1:]


def split_at_mesh(circuit: Circuit) -> tuple[list[Column], list[Column]]:
    """The sources' columns, and those of the channel: from the first layer that mixes modes.

    Loss goes with the channel wherever it can be moved there.
    """
    columns = list(circuit.columns())
    mixing = {column.layer for column in columns if column.kind == "beamsplitter"} | {"stretch"}
    cut = next((i for i, column in enumerate(columns) if column.layer in mixing), len(columns))
    end = cut
    while end and columns[end - 1].kind in (*TURNS, "loss"):
        end -= 1
    losses = [column for column in columns[end:cut] if column.kind == "loss"]
    turns = [column for column in columns[end:cut] if column.kind != "loss"]
    return columns[:end] + turns, losses + columns[cut:]


def source_modes(columns: Iterable[Column], modes: int) -> list[tuple[int, ...]]:
    """The measured modes of each source: a squeezed pair, or one mode."""
    pairs = [tuple(p) for c in columns if c.kind == "squeeze2" for p in c.modes.tolist()]
    owner = {mode: pair for pair in pairs for mode in pair}
    return list(dict.fromkeys(owner.get(mode, (mode,)) for mode in range(modes)))


def sources_in(columns: Iterable[Column], modes: int) -> Sources:
    """The paper's sources: a squeezer, a phase and a Kerr gate on each measured mode."""
    squeezing: list[float] = []
    settings = {"phase": np.zeros(modes), "kerr": np.zeros(modes)}
    for column in columns:
        if column.kind in settings:
            settings[column.kind][column.modes[:, 0]] += column.values
        elif column.kind in SQUEEZERS and column.modes.max() < modes:
            if squeezing and (
                len(squeezing) + len(column.values) > modes or settings["kerr"].any()
            ):
                raise NoExactForm("These sources are squeezed twice, unlike the paper's.")
            squeezing += column.values.tolist()
        elif column.kind not in ("squeeze2", "cross_kerr", "drive"):
            raise NoExactForm(f"These sources hold a gate, {column.kind}, beyond the paper's.")
    if len(squeezing) < modes / 2:
        raise NoExactForm("These sources are not squeezed first, unlike the paper's.")
    return Sources(np.array(squeezing), settings["phase"], settings["kerr"])


def layer_states(circuit: Circuit) -> Iterator[tuple[list[Column], Ladder]]:
    """Each layer's columns, and the moments after it."""
    state, so_far = Ladder.vacuum(circuit.modes), []
    for _, alike in groupby(circuit.columns(), attrgetter("layer")):
        so_far += (columns := list(alike))
        if any(column.kind in NONLINEAR for column in columns):
            state = state_after(circuit, so_far)
        else:
            state = propagated(state, columns, circuit.drives)
        yield columns, state


def state_after(circuit: Circuit, columns: Sequence[Column]) -> Ladder:
    """The moments after the first layers of the circuit."""
    vacuum, kinds = Ladder.vacuum(circuit.modes), [column.kind for column in columns]
    nonlinear = [index for index, kind in enumerate(kinds) if kind in NONLINEAR]
    if not nonlinear:
        return propagated(vacuum, columns, circuit.drives)
    end = nonlinear[-1]
    start = end
    while start and kinds[start - 1] in (*TURNS, "kerr"):
        start -= 1
    is_closed = "subtract" not in kinds and nonlinear[0] >= start
    if not is_closed or {"beamsplitter", *_RANDOM_TURNS} & set(kinds[:start]):
        later = [column for column in columns[end:] if column.layer != columns[end].layer]
        state = Ladder.of_fock_states(circuit.fock_states(columns[end].layer))
        return propagated(state, later, circuit.drives)
    kappa = np.zeros(circuit.modes)
    for index in nonlinear:
        kappa[columns[index].modes[:, 0]] += columns[index].values
    gaussian = propagated(vacuum, columns[:start], circuit.drives)
    state = gaussian.after_kerr(kappa, source_modes(columns[:start], circuit.modes))
    return propagated(state, [c for c in columns[start:] if c.kind != "kerr"], circuit.drives)


def propagated(state: Ladder, columns: Iterable[Column], drives: Mapping[str, Drive]) -> Ladder:
    """Through Gaussian gates and random phases. An ancilla must be squeezed within `columns`."""
    modes, ratios = len(state.mean), {}
    for is_passive, alike in groupby(columns, lambda column: column.kind in PASSIVE):
        if is_passive:
            state = state.passed(list(alike))
            continue
        for column in alike:
            first, values = column.modes[:, 0], column.values
            if column.kind in SQUEEZERS and first[0] >= modes:
                ratios[first[0]] = math.tanh(values[0]) ** 2
            elif column.kind in SQUEEZERS:
                state = state.squeezed(column)
            elif column.kind in ("displace_x", "displace_p"):
                state = state.displaced(first, values * (0.5 if column.kind[-1] == "x" else 0.5j))
            elif column.kind in _RANDOM_TURNS:
                state = state.dephased(*_mean_turns(column, modes, drives, ratios))
            else:
                raise NoExactForm(f"Second moments alone do not pass through a {column.kind} gate.")
    return state


def _mean_turns(
    column: Column, modes: int, drives: Mapping[str, Drive], ratios: Mapping[int, float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means of e^{iθ_i}, e^{i(θ_i+θ_j)} and e^{i(θ_i−θ_j)} for a column of random phases."""
    values = np.zeros(modes)
    values[column.modes[:, 0]] = column.values
    if column.kind == "cross_kerr":  # an ancilla's photons are thermal
        ratio, down = ratios[column.modes[0, 1]], values[:, None]
        once, sums, differences = (
            (1 - ratio) / (1 - ratio * np.exp(1j * angles))
            for angles in (values, down + values, down - values)
        )
        return once, sums, differences
    if column.kind == "jitter":
        once, twice = np.exp(-(values**2) / 2), np.exp(-2 * values**2)
    else:
        drive = drives[column.layer]
        turns = np.ones((len(drive.probabilities), modes), complex)
        turns[:, column.modes[:, 0]] = np.exp(1j * drive_phases(column, drive))
        weighted = drive.probabilities[:, None] * turns
        once, twice = weighted.sum(axis=0), (weighted * turns).sum(axis=0)
        if drive.is_shared:
            return once, weighted.T @ turns, weighted.T @ turns.conj()
    sums, differences = np.outer(once, once), np.outer(once, once.conj())
    np.fill_diagonal(sums, twice)
    np.fill_diagonal(differences, 1)
    return once, sums, differences


def read_out(covariance: Floats, readout: Floats | None) -> Floats:
    """The outputs' covariance, from the detectors'."""
    return covariance if readout is None else readout @ covariance @ readout.T


def response(columns: Iterable[Column], modes: int) -> tuple[Floats, Floats]:
    """How far the positions after a Gaussian channel move with each x before it, and each p."""
    moved = [np.eye(modes), np.eye(modes) * 1j]  # x + ip
    columns = [_as_mean_loss(c) if c.kind == "jitter" else c for c in columns]
    if all(column.kind != "phase" for column in columns):
        moved.pop()
    matrix = np.hstack(moved)
    for is_passive, alike in groupby(columns, lambda column: column.kind in PASSIVE):
        if is_passive:
            matrix = passive_map(list(alike), matrix)
            continue
        for column in alike:
            if column.kind == "squeeze":
                rows, gain = matrix[column.modes[:, 0]], np.exp(-column.values)[:, None]
                scaled = rows.real * gain + 1j * rows.imag / gain
                matrix[column.modes[:, 0]] = scaled if len(moved) == 2 else scaled.real
            elif not column.kind.startswith("displace"):
                raise NoExactForm(f"A {column.kind} gate after the mesh is no Gaussian channel.")
    of_x = matrix.real[:, :modes]
    return of_x, matrix.real[:, modes:] if len(moved) == 2 else 0 * of_x


def _as_mean_loss(jitter: Column) -> Column:
    return jitter._replace(kind="loss", values=np.exp(-(jitter.values**2)))


def through(covariance: Floats, columns: Iterable[Column]) -> Floats:
    """The positions' covariance after a channel that keeps them apart from the momenta."""
    columns, modes = list(columns), len(covariance)
    if kinds := {column.kind for column in columns} - {"beamsplitter", "loss", "squeeze"}:
        raise NoExactForm(f"A {min(kinds)} gate after the sources mixes positions with momenta.")
    half = (covariance - np.eye(modes)) / 4
    return propagated(Ladder(np.zeros(modes, complex), half, half), columns, {}).covariance()
