"""How the fit suffers from wrong settings, phase jitter and loss that it was not trained for."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, correlation_of
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import Column
from qpg_cli.optics.moments import NONLINEAR, propagated, read_out, split_at_mesh, state_after

_ERRORS_RAD = (0.001, 0.01, 0.1)
_LOSSES_DB = (0.05, 0.2, 1.0)
# Past this, phase errors in a mesh take a second each to follow, so only the least is tried.
_MOST_MODES_FOR_ALL = 200


class Sensitivity(NamedTuple):
    """`settings` is "angles" or "phases", each off by a fixed normal error, or "jitter"."""

    settings: str
    error_rad: float
    mse_full: float
    max_residual: float


class LossDamage(NamedTuple):
    """`place` is "splitters", or "detectors" in a circuit that has no mesh."""

    place: str
    loss_db: float
    mse_full: float
    max_residual: float


def trial_count(modes: int) -> int:
    """A trial costs O(N³), and a wide one already averages over many errors."""
    return int(np.clip(400 / modes - 1, 1, 100))


class Disturbed:
    """The circuit after its last Kerr gate or subtraction, with flaws on top of its own.

    A flaw in the mesh before such a gate would need the whole state again, and is left out.
    """

    def __init__(self, circuit: Circuit, target: Floats) -> None:
        self._circuit, self._target = circuit, target
        sources, channel = split_at_mesh(circuit)
        cut = max((i for i, c in enumerate(channel, 1) if c.kind in NONLINEAR), default=0)
        self.is_partial = cut > 0
        self._state, self._channel = state_after(circuit, sources + channel[:cut]), channel[cut:]
        self._has_mesh = any(column.kind == "beamsplitter" for column in self._channel)
        self._every_mode = np.arange(circuit.modes)[:, None]

    def sensitivity(self) -> list[Sensitivity]:
        """Fixed errors are drawn with a fixed seed. The moments of each trial are exact."""
        kinds = ("angles", "phases", "jitter")[0 if self._has_mesh else 1 :]
        cases = [(kind, error) for kind in kinds for error in _ERRORS_RAD]
        if self._has_mesh and self._circuit.modes > _MOST_MODES_FOR_ALL:
            cases = [case for case in cases if case[0] == "angles" or case[1] == _ERRORS_RAD[0]]
        found = []
        for kind, error in progress.track(cases, "Disturbing the settings"):
            rng = np.random.default_rng(0)
            trials = 1 if kind == "jitter" else trial_count(self._circuit.modes)
            scores = [self._score(list(self._wrong(kind, error, rng))) for _ in range(trials)]
            found.append(Sensitivity(kind, error, *np.mean(scores, axis=0).tolist()))
        return found

    def loss(self) -> list[LossDamage]:
        place = "splitters" if self._has_mesh else "detectors"
        return [LossDamage(place, db, *self._score(list(self._lossy(db)))) for db in _LOSSES_DB]

    def _wrong(self, kind: str, error: float, rng: np.random.Generator) -> Iterator[Column]:
        """Phases are wrong on every mode after each mesh column, or with no mesh at the sources."""
        modes = self._circuit.modes
        turn = partial(Column, "", "jitter" if kind == "jitter" else "phase", self._every_mode)

        def errors() -> Column:
            return turn(np.full(modes, error) if kind == "jitter" else rng.normal(0, error, modes))

        if kind == "phases" or not self._has_mesh:
            yield errors()
        for column in self._channel:
            if column.kind != "beamsplitter":
                yield column
            elif kind == "angles":
                yield column._replace(values=rng.normal(column.values, error))
            else:
                yield from (column, errors())

    def _lossy(self, loss_db: float) -> Iterator[Column]:
        kept = Device(splitter_loss_db=loss_db).splitter_transmission
        for column in self._channel:
            yield column
            if column.kind == "beamsplitter":
                lossy = column.modes.reshape(-1, 1)
                yield Column("", "loss", lossy, np.full(len(lossy), kept))
        if not self._has_mesh:
            yield Column("", "loss", self._every_mode, np.full(self._circuit.modes, kept))

    def _score(self, channel: list[Column]) -> tuple[float, float]:
        has_phase = any(column.kind in ("phase", "drive") for column in channel)
        state = self._state if has_phase else self._state.real()
        covariance = propagated(state, channel, self._circuit.drives).covariance()
        residual = correlation_of(read_out(covariance, self._circuit.readout)) - self._target
        return float(np.mean(residual**2)), float(np.abs(residual).max())
