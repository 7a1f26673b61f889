"""The light before the first mesh, one source at a time. Only random phases join the sources."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from qpg_cli.interop.standalone.circuit_data import CannotReplay, Setup
from qpg_cli.interop.standalone.cumulants import (
    SourceGroup,
    Table,
    all_powers,
    cumulants_of,
    moments_of,
)
from qpg_cli.interop.standalone.fock_space import (
    cross_kerr_turn,
    level_phases,
    light_of,
    one_mode_state,
    squeezed_state,
)
from qpg_cli.interop.standalone.gaussian_optics import (
    RandomTurns,
    averaged,
    simulated_turns,
    to_ladder,
)
from qpg_cli.interop.standalone.simulators import Light, Operation, Simulator

Track = Callable[[Sequence[Any]], Iterable[Any]]
NONLINEAR = ("kerr", "subtract")
# These commute with a random phase, and take each product of a and a† to one of the same kind.
_ROUND = ("phase", "kerr", "loss")


class Sources:
    """`groups` hold the moments before any random phase, and `states` the Fock states."""

    def __init__(
        self, simulator: Simulator, setup: Setup, gates: Sequence[Operation], track: Track
    ) -> None:
        self._simulator, self._modes = simulator, setup.modes
        self.states: list[np.ndarray] = []
        self.drives = self._random_turns(setup, gates)
        by_source, by_kind = _by_source(setup, gates), defaultdict(list)
        for modes in track(list(by_source)):
            is_gaussian = not any(gate[0] in NONLINEAR for gate in by_source[modes])
            table = (self._gaussian if is_gaussian else self._fock)(by_source[modes], len(modes))
            by_kind[len(modes), is_gaussian].append((modes, table))
        self.groups = []
        for (_, is_gaussian), alike in by_kind.items():
            places, tables = zip(*alike, strict=True)
            stacked = {key: np.array([table[key] for table in tables]) for key in tables[0]}
            self.groups.append(
                SourceGroup(np.array(places), moments_of(stacked) if is_gaussian else stacked)
            )

    def light(self) -> Light:
        """Averaged over the drives."""
        mean = np.zeros(self._modes, complex)
        pairing, number = np.zeros((2, self._modes, self._modes), complex)
        for modes, moments in self.groups:
            cumulants, unit = cumulants_of(moments), np.eye(2 * modes.shape[1], dtype=int)
            for i, first in enumerate(modes.T):
                mean[first] = cumulants[tuple(unit[2 * i])]
                for j, second in enumerate(modes.T):
                    pairing[first, second] = cumulants[tuple(unit[2 * i] + unit[2 * j])]
                    number[first, second] = cumulants[tuple(unit[2 * i + 1] + unit[2 * j])]
        light = light_of(mean, pairing, number)
        for drive in self.drives:
            light = averaged(light, drive)
        return light

    def _random_turns(self, setup: Setup, gates: Sequence[Operation]) -> list[RandomTurns]:
        """An ancilla is a shared drive whose levels are its photon numbers."""
        gains: dict[str | int, np.ndarray] = defaultdict(lambda: np.zeros(setup.modes))
        for kind, modes, value in gates:
            if kind == "cross_kerr":
                gains[modes[1]][modes[0]] += cross_kerr_turn(self._simulator, value)
            elif kind in setup.drives:
                gains[kind][modes[0]] += value
        found = []
        for name, (is_shared, levels, chances) in setup.drives.items():
            turns = simulated_turns(self._simulator, np.outer(levels, gains[name]))
            found.append(RandomTurns(turns, np.array(chances), is_shared))
        for _, (ancilla, _), squeezing in (gate for gate in gates if gate[1][0] >= setup.modes):
            self.states.append(state := squeezed_state(self._simulator, 2, squeezing))
            turns = np.exp(1j * np.outer(np.arange(len(state)), gains[ancilla]))
            found.append(RandomTurns(turns, np.abs(state) ** 2, True))
        return found

    def _gaussian(self, gates: Sequence[Operation], size: int) -> Table:
        """Cumulants."""
        light = self._simulator.gaussian(gates, Light.vacuum(size))
        excess = light.covariance - np.eye(2 * size)
        low = [to_ladder(light.mean), to_ladder(to_ladder(excess).T)]
        places = np.arange(2 * size).reshape(2, size).T.ravel()  # of a₁, a₁†, a₂, a₂†
        return {
            powers: low[sum(powers) - 1][tuple(np.repeat(places, powers))]
            if sum(powers) <= 2
            else np.array(0j)
            for powers in all_powers(2 * size)
        }

    def _fock(self, gates: Sequence[Operation], size: int) -> Table:
        """Moments. The last phases, Kerr gates and losses act on the operators, not the state."""
        end = max((i for i, gate in enumerate(gates, 1) if gate[0] not in _ROUND), default=0)
        if end == 1 and gates[0][0].startswith("squeeze"):
            state = squeezed_state(self._simulator, size, gates[0][2])
        elif size == 1 and all(gate[0] != "loss" for gate in gates[:end]):
            state = one_mode_state(self._simulator, gates[:end])
        else:
            raise CannotReplay("a source is mixed or entangled before its last Kerr gate")
        self.states.append(state)
        bands = [
            self._bands([gate for gate in gates[end:] if gate[1] == (mode,)], len(state))
            for mode in range(size)
        ]
        moments = {}
        for powers in all_powers(2 * size):
            own = [powers[2 * mode : 2 * mode + 2] for mode in range(size)]
            steps = {raising - lowering for lowering, raising in own}
            band = math.prod(each[key] for each, key in zip(bands, own, strict=True))
            # A pair has as many photons in one mode as in the other.
            moments[powers] = np.vdot(np.roll(state, -min(steps)), band * state) * (len(steps) == 1)
        return moments

    def _bands(self, gates: Sequence[Operation], levels: int) -> dict[tuple[int, ...], np.ndarray]:
        """By (q, p), the elements <n − q + p| a†ᵖ·aᑫ |n> as seen from before these gates."""
        photons = np.arange(levels)
        bands: dict[tuple[int, ...], np.ndarray] = {}
        for q, p in [(0, 0), *all_powers(2)]:
            left = (photons - q).clip(0)
            logs = (gammaln(photons + 1) + gammaln(left + p + 1)) / 2 - gammaln(left + 1)
            bands[q, p] = np.exp(logs) * (photons >= q) * (left + p < levels)
        for kind, _, value in reversed(gates):
            if kind == "loss":
                kraus = _loss_amplitudes(value, levels)
                steps = {d: kraus * np.roll(kraus, (-d, -d), (0, 1)) for d in range(-4, 5)}
                bands = {(q, p): steps[p - q] @ band for (q, p), band in bands.items()}
            else:
                turns = level_phases(self._simulator, kind, value, levels)
                bands = {
                    (q, p): np.roll(turns, q - p).conj() * band * turns
                    for (q, p), band in bands.items()
                }
        return bands


def _loss_amplitudes(transmission: float, levels: int) -> np.ndarray:
    """The root of the binomial chance that n photons, by row, become m, by column."""
    before, after = np.ogrid[:levels, :levels]
    lost, factorials = (before - after).clip(0), gammaln(np.arange(levels) + 1)
    logs = factorials[before] - factorials[after] - factorials[lost]
    return np.tril(np.exp((logs + xlogy(after, transmission) + xlogy(lost, 1 - transmission)) / 2))


def _by_source(setup: Setup, gates: Sequence[Operation]) -> dict[tuple[int, ...], list[Operation]]:
    """Each source's own gates, with its modes numbered from 0."""
    source = {mode: modes for kind, modes, _ in gates if kind == "squeeze2" for mode in modes}
    found: dict[tuple[int, ...], list[Operation]] = {
        source.setdefault(mode, (mode,)): [] for mode in range(setup.modes)
    }
    driven = set()
    for kind, modes, value in gates:
        if kind == "cross_kerr" or kind in setup.drives:
            driven.add(modes[0])
        elif kind == "jitter" or (kind not in _ROUND and modes[0] in driven):
            raise CannotReplay("a random phase comes before a gate that it does not commute with")
        elif modes[0] < setup.modes:
            own = source[modes[0]]
            found[own].append((kind, tuple(map(own.index, modes)), value))
    return found
