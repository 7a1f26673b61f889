"""The first four moments of a circuit's outputs, as another simulator finds them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qpg_cli.interop.standalone.circuit_data import CannotReplay, Setup
from qpg_cli.interop.standalone.cumulants import all_powers, cumulants_of, output_cumulants
from qpg_cli.interop.standalone.fock_space import (
    from_vacuum,
    joint_light,
    joint_moments,
    truncation_error,
    whole_cutoff,
)
from qpg_cli.interop.standalone.gaussian_optics import through_channel, traced_back
from qpg_cli.interop.standalone.simulators import Light, Operation, Simulator
from qpg_cli.interop.standalone.single_sources import NONLINEAR, Sources, Track

# Past these, a simulator takes minutes over the beam splitters, or over their losses.
MOST_MODES_GATE_BY_GATE = 100
MOST_LOSSY_MODES_GATE_BY_GATE = 50
# The cutoffs that a joint state tries, as shares of the largest.
_CUTOFF_STEPS = (0.3, 0.45, 0.62, 0.8, 1.0)
_SETTLED = 1e-10
_MOST_TRUNCATION = 1e-2


@dataclass(frozen=True)
class Replay:
    """`method` is "gaussian", "fock" (all modes at once, at `cutoff`) or "sources" (one by one).

    `shape` has each output's skewness, then its excess kurtosis, unless those are out of reach.
    `norm_error` is how far the worst Fock state's total probability is from 1. `truncation`
    estimates the error of any moment, where a cutoff could rise no more.
    """

    method: str
    mean: np.ndarray
    covariance: np.ndarray
    shape: np.ndarray | None
    cutoff: int = 0
    norm_error: float = 0.0
    truncation: float = 0.0

    @property
    def deviation(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())


def is_wide(setup: Setup) -> bool:
    """Whether its meshes should go to the simulator as matrices."""
    has_lossy_mesh = sum(gate[0] == "loss" for gate in setup.gates) > 2 * setup.modes
    return setup.modes > (
        MOST_LOSSY_MODES_GATE_BY_GATE if has_lossy_mesh else MOST_MODES_GATE_BY_GATE
    )


def replay(simulator: Simulator, setup: Setup, merge: bool = False, track: Track = iter) -> Replay:
    """`merge` hands over each mesh as one matrix. Raises CannotReplay."""
    gates, non_gaussian = setup.gates, {*NONLINEAR, "cross_kerr", *setup.drives}
    is_front = (kind in non_gaussian or modes[0] >= setup.modes for kind, modes, _ in gates)
    end = max((i for i, is_so in enumerate(is_front, 1) if is_so), default=0)
    front, channel = gates[:end], gates[end:]
    if not front:
        cumulants = None if _has_jitter(channel) else np.zeros((2, setup.modes))
        light = through_channel(simulator, channel, Light.vacuum(setup.modes), merge)
        return _read_out("gaussian", setup, light, cumulants)
    if any(gate[0] == "beamsplitter" for gate in front):
        return _converged(simulator, setup, end, track)
    if cutoff := _cutoff_for_all(simulator, setup, end):
        return _joint(simulator, setup, len(gates), cutoff)
    sources = Sources(simulator, setup, front, track)
    cumulants = None
    if not _has_jitter(channel):
        cumulants = output_cumulants(sources.groups, sources.drives, _weights(setup, channel))
    light = through_channel(simulator, channel, sources.light(), merge)
    found = replace(
        _read_out("sources", setup, light, cumulants),
        cutoff=max(map(len, sources.states), default=0),
        norm_error=float(np.max([0, *(abs(np.vdot(s, s) - 1) for s in sources.states)])),
    )
    # Only a displaced or subtracted source can outgrow its cutoff: a squeezer's is worked out.
    is_shifted = any(gate[0] in ("displace_x", "displace_p", "subtract") for gate in front)
    return _within(found, max(map(truncation_error, sources.states), default=0) * is_shifted)


def _within(found: Replay, truncation: float) -> Replay:
    if not truncation <= _MOST_TRUNCATION:
        raise CannotReplay(f"at its cutoff of {found.cutoff}, moments are off by {truncation:.1g}")
    return replace(found, truncation=truncation) if truncation > _SETTLED else found


def _has_jitter(gates: Sequence[Operation]) -> bool:
    return any(gate[0] == "jitter" for gate in gates)


def _weights(setup: Setup, channel: Sequence[Operation]) -> np.ndarray:
    return traced_back(channel, np.eye(setup.modes) if setup.readout is None else setup.readout)


def _read_out(method: str, setup: Setup, light: Light, cumulants: np.ndarray | None) -> Replay:
    mean, covariance = light.mean[: setup.modes], light.covariance[: setup.modes, : setup.modes]
    if (readout := setup.readout) is not None:
        mean, covariance = readout @ mean, readout @ covariance @ readout.T
    powers = covariance.diagonal() ** np.array([[1.5], [2]])
    return Replay(method, mean, covariance, None if cumulants is None else cumulants / powers)


def _cutoff_for_all(simulator: Simulator, setup: Setup, end: int) -> int | None:
    """For weak squeezers whose photons all later gates keep."""
    squeezers = [gate for gate in setup.gates[:end] if gate[0] in ("squeeze", "squeeze2")]
    later = setup.gates[len(squeezers) :]
    if all(gate[0] in ("phase", "kerr", "beamsplitter") for gate in later):
        return whole_cutoff(simulator, squeezers, setup.modes)
    return None


def _joint(simulator: Simulator, setup: Setup, end: int, cutoff: int) -> Replay:
    """The first `end` gates in Fock space, and the rest in the Gaussian simulator."""
    state, channel = (
        from_vacuum(simulator, setup.gates[:end], setup.modes, cutoff),
        setup.gates[end:],
    )
    norm = float(np.linalg.norm(state))
    state, cumulants = state / norm, None
    if not _has_jitter(channel):
        moments = np.array([joint_moments(state, row) for row in _weights(setup, channel)]).T
        by_order = cumulants_of(dict(zip(all_powers(1), moments, strict=True)))
        cumulants = np.array([by_order[3,], by_order[4,]])
    light = through_channel(simulator, channel, joint_light(state), False)
    found = _read_out("fock", setup, light, cumulants)
    return replace(found, cutoff=cutoff, norm_error=abs(norm**2 - 1))


def _converged(simulator: Simulator, setup: Setup, end: int, track: Track) -> Replay:
    """Raise the cutoff until the moments settle, or the simulator can afford no more."""
    if any(
        gate[0] in ("loss", "jitter", "cross_kerr", *setup.drives) for gate in setup.gates[:end]
    ):
        raise CannotReplay("its state is mixed before a Kerr gate that follows a mesh")
    if setup.modes >= len(simulator.joint_cutoffs):
        raise CannotReplay(f"a Kerr gate follows a mesh of {setup.modes} modes")
    before = np.array(np.inf)
    for share in track(_CUTOFF_STEPS):
        found = _joint(simulator, setup, end, round(share * simulator.joint_cutoffs[setup.modes]))
        relative = found.covariance / np.outer(found.deviation, found.deviation)
        shape = () if found.shape is None else found.shape
        now = np.vstack([found.mean / found.deviation, np.log(found.deviation), relative, *shape])
        change, before = max(float(np.abs(now - before).max()), found.norm_error), now
        if change < _SETTLED:
            break
    return _within(found, change)
