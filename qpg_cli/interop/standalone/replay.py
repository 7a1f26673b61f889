"""The covariance of a gate list's homodyne samples, as another simulator finds it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from qpg_cli.interop.standalone.fock_space import (
    cross_kerr_turn,
    ladder_moments,
    level_phases,
    position_covariance,
    squeezed_state,
    whole_cutoff,
)
from qpg_cli.interop.standalone.simulators import Operation, Simulator

# Past this, a simulator takes minutes over the beam splitters.
MOST_MODES_GATE_BY_GATE = 100


@dataclass
class Replay:
    """`method` is "gaussian", "fock" (the whole circuit, at `cutoff`) or "sources" (one by one).

    `norm_error` is how far the worst Fock state's total probability is from 1. `states` are the
    sources' amplitudes after their own gates, where they were replayed one by one.
    """

    method: str
    covariance: np.ndarray
    cutoff: int = 0
    norm_error: float = 0.0
    states: list[np.ndarray] = field(default_factory=list)


def replay(
    simulator: Simulator,
    gates: Sequence[Operation],
    modes: int,
    merge: bool = False,
    track: Callable[[Sequence[Any]], Iterable[Any]] = iter,
) -> Replay:
    """Modes from `modes` on are unmeasured ancillas. `merge` hands over each mesh as one matrix."""
    measured = [gate for gate in gates if gate[1][0] < modes]
    kerr = [index for index, gate in enumerate(measured) if gate[0] in ("kerr", "cross_kerr")]
    if not kerr:
        return Replay("gaussian", gaussian_covariance(simulator, measured, modes, merge))
    before, after = measured[: kerr[-1] + 1], measured[kerr[-1] + 1 :]
    squeezers = [gate for gate in before if gate[0] in ("squeeze", "squeeze2")]
    ancillas = [gate for gate in gates if gate[1][0] >= modes]
    keeps_photons = not ancillas and all(gate[0] == "beamsplitter" for gate in after)
    if keeps_photons and (cutoff := whole_cutoff(simulator, squeezers, modes)):
        state = simulator.amplitudes(gates, modes, cutoff)
        covariance = position_covariance(*ladder_moments(state))
        return Replay("fock", covariance, cutoff, _norm_error([state]))

    sources = _Sources(simulator, before, ancillas)
    states, stand_ins = [], []
    for _, targets, squeezing in track(squeezers):
        states.append(sources.state(targets, squeezing))
        stand_ins += _stand_in(targets, sources.covariance(targets, states[-1]))
    covariance = gaussian_covariance(simulator, stand_ins + after, modes, merge)
    norm_error = _norm_error([*states, *sources.ancilla_states.values()])
    return Replay("sources", covariance, max(map(len, states)), norm_error, states)


def _norm_error(states: Iterable[np.ndarray]) -> float:
    return float(np.max([abs(np.vdot(state, state) - 1) for state in states]))


class _Sources:
    """The light before the first mesh, where only ancillas join one source to another."""

    def __init__(
        self, simulator: Simulator, gates: Sequence[Operation], ancillas: Sequence[Operation]
    ) -> None:
        self._simulator = simulator
        self._own_gates: dict[int, list[Operation]] = defaultdict(list)
        self._couplings: dict[tuple[int, ...], float] = {}
        for kind, targets, value in gates:
            if kind == "cross_kerr":
                self._couplings[targets] = cross_kerr_turn(simulator, value)
            elif kind in ("phase", "kerr"):
                self._own_gates[targets[0]].append((kind, targets, value))
        self.ancilla_states = {
            targets[0]: squeezed_state(simulator, 2, squeezing)
            for _, targets, squeezing in ancillas
        }

    def state(self, modes: tuple[int, ...], squeezing: float) -> np.ndarray:
        state = squeezed_state(self._simulator, len(modes), squeezing)
        for mode in modes:
            state = state * level_phases(self._simulator, self._own_gates[mode], len(state))
        return state

    def covariance(self, modes: tuple[int, ...], state: np.ndarray) -> np.ndarray:
        """An ancilla with n photons turns a mode n times as far as one; average over n."""
        both_lowered, number = ladder_moments(state if len(modes) == 1 else np.diag(state))
        for ancilla, amplitudes in self.ancilla_states.items():
            turns = [self._couplings.get((mode, ancilla), 0.0) for mode in modes]
            phases = np.exp(1j * np.outer(turns, np.arange(len(amplitudes))))
            weighted = phases * np.abs(amplitudes) ** 2
            both_lowered *= phases @ weighted.T
            number *= phases.conj() @ weighted.T
        return position_covariance(both_lowered, number)


def _stand_in(modes: tuple[int, ...], covariance: np.ndarray) -> list[Operation]:
    """Gaussian gates that give the positions this covariance.

    All later gates are linear and act on the positions alone, so they need nothing else.
    """
    variances, directions = np.linalg.eigh(covariance)
    gates: list[Operation] = [
        ("squeeze", (mode,), -float(np.log(variance)) / 2)
        for mode, variance in zip(modes, variances, strict=True)
    ]
    if len(modes) == 2:
        gates.append(("beamsplitter", modes, math.atan2(directions[1, 0], directions[0, 0])))
    return gates


def gaussian_covariance(
    simulator: Simulator, gates: Sequence[Operation], modes: int, merge: bool
) -> np.ndarray:
    return simulator.covariance(list(_merged(gates, modes)) if merge else gates, modes)


def _merged(gates: Sequence[Operation], modes: int) -> Iterator[Operation]:
    everywhere = tuple(range(modes))
    for kind, alike in groupby(gates, lambda gate: gate[0]):
        run = list(alike)
        if kind == "beamsplitter" and len(run) > 1:
            matrix = np.eye(modes)
            for _, (upper, lower), angle in run:
                cos, sin, rows = math.cos(angle), math.sin(angle), [upper, lower]
                matrix[rows] = np.array([[cos, -sin], [sin, cos]]) @ matrix[rows]
            yield "interferometer", everywhere, matrix
        elif kind == "loss":
            kept = np.ones(modes)
            for _, (mode,), transmission in run:
                kept[mode] *= transmission
            yield "losses", everywhere, kept
        else:
            yield from run
