"""Gaussian gates in a simulator, and averages over random phases.

The mean and covariance after such gates follow from those before, whatever the state.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from qpg_cli.interop.standalone.circuit_data import in_columns
from qpg_cli.interop.standalone.simulators import Light, Operation, Simulator

PASSIVE = ("beamsplitter", "phase", "loss")
_JITTER_NODES = 40  # Gauss–Hermite; exact to rounding for a deviation of up to 2 rad
_PROBED_MODES = 24  # a gate's cost grows with the modes, and a run has a fixed cost too


class RandomTurns(NamedTuple):
    """`turns` holds exp(iθ) by level and mode. The modes share a level, or each draws its own."""

    turns: np.ndarray
    probabilities: np.ndarray
    is_shared: bool


def simulated_turns(simulator: Simulator, angles: np.ndarray) -> np.ndarray:
    """What the simulator's phase gate multiplies a mode's amplitude by, for each of the angles."""
    distinct, places = np.unique(angles, return_inverse=True)
    found = []
    for some in np.array_split(distinct, -(-len(distinct) // _PROBED_MODES)):
        probe = Light(np.repeat([1.0, 0.0], len(some)), np.eye(2 * len(some)))
        gates: list[Operation] = [("phase", (mode,), angle) for mode, angle in enumerate(some)]
        x, p = simulator.gaussian(gates, probe).mean.reshape(2, -1)
        found.append(x + 1j * p)
    return np.concatenate(found)[places].reshape(angles.shape)


def averaged(light: Light, random: RandomTurns) -> Light:
    """The mixture over all levels. A turn is linear in (a, a†), so each product has one factor."""
    modes = len(light.mean) // 2
    turns = np.hstack([random.turns, random.turns.conj()])
    once = random.probabilities @ turns
    factors = (turns.T * random.probabilities) @ turns
    if not random.is_shared:
        factors = np.where(np.tile(np.eye(modes), (2, 2)), factors, np.outer(once, once))
    products = to_ladder(to_ladder(light.covariance + np.outer(light.mean, light.mean)).T)
    mean = _to_quadratures(once * to_ladder(light.mean)).real
    second = _to_quadratures(_to_quadratures(factors * products).T).real
    return Light(mean, (second + second.T) / 2 - np.outer(mean, mean))


def to_ladder(rows: np.ndarray) -> np.ndarray:
    x, p = np.split(rows, 2)
    return np.concatenate([x + 1j * p, x - 1j * p]) / 2


def _to_quadratures(rows: np.ndarray) -> np.ndarray:
    a, adjoint = np.split(rows, 2)
    return np.concatenate([a + adjoint, 1j * (adjoint - a)])


def through_channel(
    simulator: Simulator, gates: Sequence[Operation], light: Light, merge: bool
) -> Light:
    """`merge` hands over each run of beam splitters, phases and losses as one matrix."""
    modes = len(light.mean) // 2
    nodes, weights = np.polynomial.hermite_e.hermegauss(_JITTER_NODES)
    jitters: dict[bytes, RandomTurns] = {}
    for is_jitter, alike in groupby(gates, lambda gate: gate[0] == "jitter"):
        run = list(alike)
        if not is_jitter:
            light = simulator.gaussian(list(_merged(run, modes)) if merge else run, light)
            continue
        variances = np.bincount([gate[1][0] for gate in run], [gate[2] ** 2 for gate in run], modes)
        if (key := variances.tobytes()) not in jitters:
            turns = simulated_turns(simulator, np.outer(nodes, np.sqrt(variances)))
            jitters[key] = RandomTurns(turns, weights / weights.sum(), False)
        light = averaged(light, jitters[key])
    return light


def _merged(gates: Sequence[Operation], modes: int) -> Iterator[Operation]:
    for is_passive, alike in groupby(gates, lambda gate: gate[0] in PASSIVE):
        if is_passive:
            yield "passive", tuple(range(modes)), traced_back(list(alike), np.eye(modes))
        else:
            yield from alike


def traced_back(gates: Sequence[Operation], weights: np.ndarray) -> np.ndarray:
    """Each row z of `weights` makes an observable 2·Re(z·a) after the gates. Its z before them.

    Displacements and the vacuum that loss lets in are left out. With passive gates alone, the
    identity becomes the T of a → T·a.
    """
    has_phase = any(gate[0] == "phase" for gate in gates)
    by_mode = np.array(weights.T, complex if has_phase else None, order="C")
    for column in reversed(list(in_columns(gates))):
        kinds, targets, settings = zip(*column, strict=True)
        modes, values = np.array(targets).T, np.array(settings)[:, None]
        first = by_mode[modes[0]]
        if kinds[0] == "beamsplitter":
            cos, sin, second = np.cos(values), np.sin(values), by_mode[modes[1]]
            by_mode[modes[0]], by_mode[modes[1]] = (
                cos * first + sin * second,
                cos * second - sin * first,
            )
        elif kinds[0] == "squeeze":
            by_mode[modes[0]] = np.cosh(values) * first - np.sinh(values) * first.conj()
        elif kinds[0] in ("phase", "loss"):
            by_mode[modes[0]] *= np.exp(1j * values) if kinds[0] == "phase" else np.sqrt(values)
    return by_mode.T
