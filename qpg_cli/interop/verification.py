"""A run against its replay in another simulator."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.interop.standalone.fock_space import PAIR_LEVELS
from qpg_cli.interop.standalone.replay import Replay, gaussian_covariance, replay
from qpg_cli.interop.standalone.simulators import Operation, Simulator
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, correlation_of
from qpg_cli.optics.fock import amplitudes
from qpg_cli.optics.gates import gate_list
from qpg_cli.optics.moments import sources_in, split_at_mesh

_CORNER_MODES = 12
_NOT_A_NUMBER = 1e300


class Check(NamedTuple):
    quantity: str
    against: str
    deviation: float


@dataclass(frozen=True)
class Verdict:
    """`method` is the replay's. `checked` and `unchecked` say in words what it covers."""

    method: str
    checks: list[Check]
    checked: list[str]
    unchecked: list[str]


def compare(
    simulator: Simulator, model: Model, correlation: Floats, deviations: Floats, merge: bool
) -> Verdict:
    """`correlation` is the one stored at training, and `deviations` are the data's."""
    circuit = model.circuit
    gates: list[Operation] = [gate[1:] for gate in gate_list(circuit)]
    found = replay(
        simulator, gates, circuit.modes, merge, lambda sources: progress.track(sources, "Sources")
    )
    spread = np.sqrt(found.covariance.diagonal()) * model.scale
    checks = [
        Check("covariance", "our engine", _relative(found.covariance, circuit.covariance())),
        Check(
            "correlations",
            "correlation_model.csv",
            largest(correlation_of(found.covariance) - correlation),
        ),
        Check("standard deviations", "the training data", largest(spread / deviations - 1)),
    ]
    if found.method != "gaussian":
        checks.append(Check("probability in Fock space", "1", largest(found.norm_error)))
    if found.states:
        checks.append(Check("source amplitudes", "our engine", _amplitude_error(circuit, found)))
    merge = merge and found.method != "fock"
    if merge:
        checks.append(Check("merged gates", "gate by gate", _merging_error(simulator, gates)))
    checked, unchecked = _checked(circuit, found, merge), _unchecked(circuit, found, merge)
    return Verdict(found.method, checks, list(checked), list(unchecked))


def largest(differences: np.ndarray | float) -> float:
    """A result that is not a number must fail, and must still fit in JSON."""
    return float(np.nan_to_num(np.abs(differences).max(), nan=_NOT_A_NUMBER))


def _relative(covariance: Floats, reference: Floats) -> float:
    deviation = np.sqrt(reference.diagonal())
    return largest((covariance - reference) / np.outer(deviation, deviation))


def _amplitude_error(circuit: Circuit, found: Replay) -> float:
    sources = sources_in(split_at_mesh(circuit)[0], circuit.modes)
    layout, errors = sources.layout, []
    phases, kerr_angles = layout.summed(sources.phases), layout.kerr_angles(sources.kappa)
    for source, state in enumerate(found.states):
        is_pair = bool(layout.is_pair[source])
        theirs = state if is_pair else state[::2]
        settings = (sources.squeezing[source], phases[source], kerr_angles[source])
        errors.append(largest(theirs - amplitudes(is_pair, *settings, len(theirs))))
    return max(errors)


def _merging_error(simulator: Simulator, gates: list[Operation]) -> float:
    corner = [
        (kind, modes, value)
        for kind, modes, value in gates
        if modes[-1] < _CORNER_MODES and kind not in ("kerr", "cross_kerr")
    ]
    merged, one_by_one = (
        gaussian_covariance(simulator, corner, _CORNER_MODES, merge) for merge in (True, False)
    )
    return _relative(merged, one_by_one)


def _checked(circuit: Circuit, found: Replay, merge: bool) -> Iterator[str]:
    if found.method == "gaussian":
        yield "The whole circuit, in the Gaussian simulator."
    elif found.method == "fock":
        yield f"The whole circuit, in the Fock simulator at a cutoff of {found.cutoff}."
    else:
        yield (
            "Each source's squeezer and Kerr gates, alone in the Fock simulator, at cutoffs of up "
            f"to {found.cutoff:,}; and each phase gate there on one photon."
        )
        kinds = {column.kind for column in circuit.columns()}
        if "squeeze2" in kinds:
            yield (
                f"A two-mode squeezer's first {PAIR_LEVELS} levels come from the simulator, and "
                "the later ones continue their geometric series."
            )
        if "cross_kerr" in kinds:
            yield (
                "Each ancilla's photon numbers, and each cross-Kerr gate on one photon a mode. "
                "The average over the ancillas' photons is taken outside the simulator."
            )
        yield "All later gates, in the Gaussian simulator, on light with the sources' covariance."
    if merge:
        yield (
            "Each mesh, and any loss, went in as one matrix, multiplied out from the gate list by "
            f"code apart from our engine. The first {_CORNER_MODES} modes also went gate by gate."
        )


def _unchecked(circuit: Circuit, found: Replay, merge: bool) -> Iterator[str]:
    if found.method == "sources":
        why = "loss makes it mixed" if circuit.is_lossy else "it does not fit in the simulator"
        yield f"The state of the whole circuit in Fock space: {why}."
    if found.method != "gaussian":
        yield "The outputs' moments beyond the second, and so their tails."
    if merge:
        yield "The other beam splitters and losses, singly in the simulator; --every-gate does it."
