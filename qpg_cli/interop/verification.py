"""A run against its replay in another simulator."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.interop.coverage import checked, unchecked
from qpg_cli.interop.shape import Shape, engine_shape
from qpg_cli.interop.standalone.circuit_data import CannotReplay, Setup
from qpg_cli.interop.standalone.gaussian_optics import PASSIVE, through_channel
from qpg_cli.interop.standalone.replay import Replay, replay
from qpg_cli.interop.standalone.simulators import Light, Simulator
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of

_CORNER_MODES, _CORNER_GATES = 12, 1000
_NOT_A_NUMBER = 1e300
# The last change of a moment with the cutoff is an estimate of what is left, and no bound.
_TRUNCATION_MARGIN = 3


class Check(NamedTuple):
    """`accuracy` is how far the two sides may differ by their own numerical error."""

    quantity: str
    against: str
    deviation: float
    accuracy: float = 0.0


@dataclass(frozen=True)
class Verdict:
    """`method` is the replay's. `checked` and `unchecked` say in words what it covers."""

    method: str | None
    checks: list[Check]
    checked: list[str]
    unchecked: list[str]


@dataclass(frozen=True, eq=False)
class Subject:
    """`correlation` is the one stored at training. `means` and `deviations` are the data's."""

    model: Model
    setup: Setup
    correlation: Floats
    means: Floats | None
    deviations: Floats | None

    @cached_property
    def shape(self) -> Shape | None:
        return engine_shape(self.model.circuit)


def compare(simulator: Simulator, subject: Subject, merge: bool) -> Verdict:
    setup = subject.setup
    try:
        found = replay(simulator, setup, merge, partial(progress.track, description="Simulating"))
    except CannotReplay as reason:
        return Verdict(None, [], [], [f"Everything: {reason}."])
    checks = list(_moment_checks(subject, found))
    if found.cutoff:
        checks.append(Check("probability in Fock space", "one", largest(found.norm_error)))
    truncation = _TRUNCATION_MARGIN * found.truncation
    checks = [check._replace(accuracy=max(check.accuracy, truncation)) for check in checks]
    merge = merge and found.method != "fock" and any(g[0] == "beamsplitter" for g in setup.gates)
    if merge:
        checks.append(Check("merged gates", "gate by gate", _merging_error(simulator, setup)))
    missing = list(unchecked(setup, found, merge))
    if found.shape is not None and subject.shape is None:
        missing.append("Skewness and kurtosis: our engine has no exact form of them to compare.")
    if subject.means is None:
        missing.append("The affine map and the memory: one day's moments are not the data's.")
    return Verdict(found.method, checks, list(checked(setup, found, merge)), missing)


def _moment_checks(subject: Subject, found: Replay) -> Iterator[Check]:
    model, circuit = subject.model, subject.model.circuit
    yield Check("covariance", "our engine", _relative(found.covariance, circuit.covariance()))
    yield Check("raw means", "our engine", largest((found.mean - circuit.mean()) / found.deviation))
    if found.shape is not None and found.method != "gaussian" and (shape := subject.shape):
        errors = (found.shape - shape.values) / np.maximum(np.abs(shape.values), 1)
        for quantity, error in zip(("skewness", "kurtosis"), errors, strict=True):
            yield Check(quantity, shape.origin, largest(error), shape.accuracy)
    residual = correlation_of(found.covariance) - subject.correlation
    yield Check("correlations", "correlation_model.csv", largest(residual))
    if subject.means is not None and subject.deviations is not None:
        spread = found.deviation * model.scale / subject.deviations - 1
        yield Check("standard deviations", "the training data", largest(spread))
        shifted = (found.mean * model.scale + model.shift - subject.means) / subject.deviations
        yield Check("means", "the training data", largest(shifted))


def largest(differences: np.ndarray | float) -> float:
    """A result that is not a number must fail, and must still fit in JSON."""
    return float(np.nan_to_num(np.abs(differences).max(), nan=_NOT_A_NUMBER))


def _relative(covariance: Floats, reference: Floats) -> float:
    deviation = np.sqrt(reference.diagonal())
    return largest((covariance - reference) / np.outer(deviation, deviation))


def _merging_error(simulator: Simulator, setup: Setup) -> float:
    """On the first gates of the first modes, without those that are not Gaussian."""
    modes, kinds = min(_CORNER_MODES, setup.modes), ("squeeze", "squeeze2", *PASSIVE)
    corner = [gate for gate in setup.gates if gate[1][-1] < modes and gate[0] in kinds]
    merged, one_by_one = (
        through_channel(simulator, corner[:_CORNER_GATES], Light.vacuum(modes), merge).covariance
        for merge in (True, False)
    )
    return _relative(merged, one_by_one)
