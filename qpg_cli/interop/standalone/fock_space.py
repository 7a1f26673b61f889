"""Kerr gates and photon subtraction in a simulator's Fock space, with cutoffs chosen to fit."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from qpg_cli.interop.standalone.simulators import Light, Operation, Simulator

_LEFT_OUT = 1e-14
PAIR_LEVELS = 8
_MOST_AMPLITUDES = 2_000_000
_SOURCE_CUTOFFS = (40, 80, 168, 400, 700, 1200, 2000)
_MOST_DISPLACED_CUTOFF = 168  # Piquasso's displacement divides by n!, which overflows past 170
_TOP_LEVELS = 4  # a squeezer fills every other level, and interference can empty one more
_NEGLIGIBLE_TOP = 1e-20


def from_vacuum(
    simulator: Simulator, gates: Sequence[Operation], modes: int, cutoff: int
) -> np.ndarray:
    """Amplitudes with one axis a mode. Neither simulator has a gate that subtracts a photon."""
    state = np.zeros((cutoff,) * modes, complex)
    state.flat[0] = 1
    for is_subtraction, run in groupby(gates, lambda gate: gate[0] == "subtract"):
        if not is_subtraction:
            state = simulator.fock(list(run), state)
            continue
        norm = np.linalg.norm(state)
        for _, (mode,), _ in run:
            state = lowered(state, mode)
        state *= norm / np.linalg.norm(state)  # what the cutoff has lost stays lost
    return state


def one_mode_state(simulator: Simulator, gates: Sequence[Operation]) -> np.ndarray:
    """At the first cutoff that the state keeps clear of, or else the last that is safe."""
    (first, _, squeezing), *later = gates
    is_simple = first == "squeeze" and all(gate[0].startswith("displace") for gate in later)
    for cutoff in _SOURCE_CUTOFFS:
        if cutoff <= _MOST_DISPLACED_CUTOFF:
            state = from_vacuum(simulator, gates, 1, cutoff)
        elif is_simple:  # the same state: the displacements, stretched, and then the squeezer
            stretch = {"displace_x": math.exp(squeezing), "displace_p": math.exp(-squeezing)}
            shifts = [(kind, modes, shift * stretch[kind]) for kind, modes, shift in later]
            coherent = one_mode_state(simulator, shifts)
            state = simulator.fock(gates[:1], np.pad(coherent, (0, cutoff - len(coherent))))
        if _top(state) < _NEGLIGIBLE_TOP:
            break
    return state


def _top(state: np.ndarray) -> float:
    return float(np.linalg.norm(state[-_TOP_LEVELS:]) ** 2)


def truncation_error(state: np.ndarray) -> float:
    """About how far the levels beyond a source's cutoff would move a fourth moment."""
    return _top(state) * len(state) ** 2


def levels_needed(squeezing: float) -> int:
    """How many terms, |m,m> or |2m>, hold all but a negligible part of a squeezer's state."""
    ratio = max(math.tanh(squeezing) ** 2, 1e-3)
    return math.ceil(math.log(_LEFT_OUT / 100) / math.log(ratio)) + 1


def whole_cutoff(simulator: Simulator, squeezers: Sequence[Operation], modes: int) -> int | None:
    """A cutoff that holds the photons of all these squeezers, if the simulator can afford one."""
    count = np.arange(1, simulator.most_cutoff)
    together = np.ones(1)  # the chance of 0, 2, 4, … photons in all
    for _, targets, squeezing in squeezers:
        steps = math.tanh(squeezing) ** 2 * (1 + (len(targets) / 2 - 1) / count)
        chances = np.cumprod([1, *steps]) / math.cosh(squeezing) ** len(targets)
        together = np.convolve(together, chances)[: simulator.most_cutoff]
    enough = np.flatnonzero(1 - together.cumsum() < _LEFT_OUT)
    cutoff = 2 * int(enough[0]) + 3 if len(enough) else math.inf
    fits = cutoff <= simulator.most_cutoff and cutoff**modes <= _MOST_AMPLITUDES
    return int(cutoff) if fits else None


def squeezed_state(simulator: Simulator, modes: int, squeezing: float) -> np.ndarray:
    """Amplitudes of |n> for one mode, or of |n,n> for a pair.

    Neither simulator can hold a strongly squeezed pair. It gives the first levels, and their
    geometric series is continued; the norm shows whether that was right.
    """
    levels = levels_needed(squeezing)
    if modes == 1:
        return from_vacuum(simulator, [("squeeze", (0,), squeezing)], 1, 2 * levels)
    pair = from_vacuum(simulator, [("squeeze2", (0, 1), squeezing)], 2, 2 * PAIR_LEVELS)
    first = pair.diagonal()[:PAIR_LEVELS]
    later = first[-1] * (first[1] / first[0]) ** np.arange(1, levels - PAIR_LEVELS + 1)
    return np.concatenate([first, later])


def level_phases(simulator: Simulator, kind: str, value: float, levels: int) -> np.ndarray:
    """What a phase or Kerr gate does to each photon number.

    A phase gate runs on one photon, as Piquasso's slows down with the square of the cutoff.
    """
    found = simulator.fock([(kind, (0,), value)], np.ones(3 if kind == "phase" else levels))
    return found[1] ** np.arange(levels) if kind == "phase" else found


def cross_kerr_turn(simulator: Simulator, strength: float) -> float:
    """The phase that the gate gives to one photon in each of its modes."""
    phases = simulator.fock([("cross_kerr", (0, 1), strength)], np.ones((3, 3)))
    return float(np.angle(phases[1, 1]))


def lowered(state: np.ndarray, axis: int) -> np.ndarray:
    levels = np.moveaxis(state, axis, -1)
    return np.moveaxis(np.roll(levels * np.sqrt(np.arange(levels.shape[-1])), -1, -1), -1, axis)


def light_of(mean: np.ndarray, pairing: np.ndarray, number: np.ndarray) -> Light:
    """From <a>, and <a_i a_j> and <a_i† a_j> about that mean. Here x = a + a†."""
    together, apart = number + pairing, number - pairing
    spread = np.block([[together.real, together.imag], [together.imag.T, apart.real]])
    return Light(2 * np.concatenate([mean.real, mean.imag]), np.eye(len(spread)) + 2 * spread)


def joint_light(state: np.ndarray) -> Light:
    """Of normalised amplitudes with one axis a mode."""
    axes = range(state.ndim)
    once = [lowered(state, axis) for axis in axes]
    mean = np.array([np.vdot(state, each) for each in once])
    pairing = [[np.vdot(state, lowered(other, axis)) for other in once] for axis in axes]
    number = [[np.vdot(a, b) for b in once] for a in once]
    return light_of(mean, pairing - np.outer(mean, mean), number - np.outer(mean.conj(), mean))


def joint_moments(state: np.ndarray, weights: np.ndarray) -> list[float]:
    """The first four moments of 2·Re(z·a) in normal order, for z = `weights`."""
    kets = [state]
    for _ in range(4):
        kets.append(np.asarray(sum(w * lowered(kets[-1], axis) for axis, w in enumerate(weights))))
    return [
        sum(math.comb(order, p) * np.vdot(kets[p], kets[order - p]).real for p in range(order + 1))
        for order in range(1, 5)
    ]
