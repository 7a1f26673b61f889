"""Kerr circuits in a simulator's Fock space, with cutoffs chosen from the squeezing."""

import math
from collections.abc import Sequence

import numpy as np

from qpg_cli.interop.standalone.simulators import Operation, Simulator

_LEFT_OUT = 1e-14
PAIR_LEVELS = 8
_MOST_AMPLITUDES = 2_000_000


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
        return simulator.amplitudes([("squeeze", (0,), squeezing)], 1, 2 * levels)
    pair = simulator.amplitudes([("squeeze2", (0, 1), squeezing)], 2, 2 * PAIR_LEVELS)
    first = pair.diagonal()[:PAIR_LEVELS]
    later = first[-1] * (first[1] / first[0]) ** np.arange(1, levels - PAIR_LEVELS + 1)
    return np.concatenate([first, later])


def level_phases(simulator: Simulator, gates: Sequence[Operation], levels: int) -> np.ndarray:
    """What one mode's phase and Kerr gates do to each photon number.

    A phase gate runs on one photon, as Piquasso's slows down with the square of the cutoff.
    """
    phases = np.ones(levels, complex)
    for kind, _, value in gates:
        cutoff = 3 if kind == "phase" else levels
        found = simulator.amplitudes([(kind, (0,), value)], 1, cutoff, from_vacuum=False)
        phases *= found[1] ** np.arange(levels) if kind == "phase" else found
    return phases


def cross_kerr_turn(simulator: Simulator, strength: float) -> float:
    """The phase that the gate gives to one photon in each of its modes."""
    phases = simulator.amplitudes([("cross_kerr", (0, 1), strength)], 2, 3, from_vacuum=False)
    return float(np.angle(phases[1, 1]))


def ladder_moments(state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """<a_i a_j> and <a_i† a_j> of amplitudes with one axis a mode."""
    axes = range(state.ndim)
    once = [_lowered(state, axis) for axis in axes]
    both_lowered = [[np.vdot(state, _lowered(other, axis)) for other in once] for axis in axes]
    return np.array(both_lowered), np.array([[np.vdot(a, b) for b in once] for a in once])


def _lowered(state: np.ndarray, axis: int) -> np.ndarray:
    levels = np.moveaxis(state, axis, -1)
    lowered = np.zeros_like(levels)
    lowered[..., :-1] = levels[..., 1:] * np.sqrt(np.arange(1, levels.shape[-1]))
    return np.moveaxis(lowered, -1, axis)


def position_covariance(both_lowered: np.ndarray, number: np.ndarray) -> np.ndarray:
    """With x = a + a†. Every state here has mean zero."""
    return np.eye(len(number)) + 2 * (both_lowered + number).real
