"""Piquasso and Strawberry Fields behind one small interface.

A Fock simulation that is not `from_vacuum` starts with every amplitude at 1, so that it returns
what gates that keep the photon numbers do to each of them.
"""

import importlib.util
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import scipy.integrate

# A kind, its modes and its value. In both simulators a vacuum sample of x has variance 1.
Operation = tuple[str, tuple[int, ...], Any]


class Piquasso:
    name = "Piquasso"
    # Its two-mode gates lose all accuracy somewhere past a cutoff of 150.
    most_cutoff = 100

    def __init__(self) -> None:
        import piquasso as pq

        self._pq, self.version = pq, pq.__version__
        self._instructions = {
            "squeeze": pq.Squeezing,
            "squeeze2": pq.Squeezing2,
            "phase": pq.Phaseshifter,
            "kerr": pq.Kerr,
            "cross_kerr": pq.CrossKerr,
            "beamsplitter": lambda angle: pq.Beamsplitter(angle, 0.0),
            "loss": lambda kept: pq.Attenuator(math.acos(math.sqrt(kept))),
            "interferometer": pq.Interferometer,
            "losses": lambda kept: pq.DeterministicGaussianChannel(
                np.diag(np.sqrt(kept).repeat(2)), np.diag((1 - kept).repeat(2))
            ),
        }

    def program(self, gates: Sequence[Operation], from_vacuum: bool = True) -> Any:
        steps = [self._instructions[kind](value).on_modes(*modes) for kind, modes, value in gates]
        return self._pq.Program([self._pq.Vacuum(), *steps] if from_vacuum else steps)

    def covariance(self, gates: Sequence[Operation], modes: int) -> np.ndarray:
        """Of the positions, from the Gaussian simulator."""
        # Its validation refuses a loss channel on several modes, and is slow for wide circuits.
        simulator = self._pq.GaussianSimulator(d=modes, config=self._pq.Config(validate=False))
        state = simulator.execute(self.program(gates)).state
        return state.xxpp_covariance_matrix[:modes, :modes] / 2

    def amplitudes(
        self, gates: Sequence[Operation], modes: int, cutoff: int, from_vacuum: bool = True
    ) -> np.ndarray:
        """With one axis a mode, from the Fock simulator. The cutoff bounds the photons in all."""
        simulator = self._pq.PureFockSimulator(d=modes, config=self._pq.Config(cutoff=cutoff))
        start = simulator.create_initial_state()
        if not from_vacuum:
            start.state_vector = np.ones_like(start.state_vector)
        result = simulator.execute(self.program(gates, from_vacuum), initial_state=start)
        return result.state.get_tensor_representation()


class StrawberryFields:
    name = "Strawberry Fields"
    # A two-mode gate is an array of cutoff⁴ numbers.
    most_cutoff = 45

    def __init__(self) -> None:
        self._sf = sf = import_strawberryfields()
        self.version = sf.__version__
        self._operations = {
            "squeeze": sf.ops.Sgate,
            "squeeze2": sf.ops.S2gate,
            "phase": sf.ops.Rgate,
            "kerr": sf.ops.Kgate,
            "cross_kerr": sf.ops.CKgate,
            "beamsplitter": lambda angle: sf.ops.BSgate(angle, 0.0),
            "loss": sf.ops.LossChannel,
            "interferometer": sf.ops.PassiveChannel,
            "losses": lambda kept: sf.ops.PassiveChannel(np.diag(np.sqrt(kept))),
        }

    def program(self, gates: Sequence[Operation], modes: int, ket: np.ndarray | None = None) -> Any:
        program = self._sf.Program(modes)
        with program.context as register:
            if ket is not None:
                self._sf.ops.Ket(ket) | register
            for kind, targets, value in gates:
                self._operations[kind](value) | tuple(register[mode] for mode in targets)
        return program

    def _state(self, program: Any, backend: str, **options: int) -> Any:
        # An engine keeps its state between runs, so each run gets a new one.
        engine = self._sf.Engine(backend, backend_options=options)
        with np.errstate(over="ignore"):  # in a determinant that only tells if the state is pure
            return engine.run(program, compile_options={"warn_connected": False}).state

    def covariance(self, gates: Sequence[Operation], modes: int) -> np.ndarray:
        """Of the positions, from the Gaussian simulator."""
        return self._state(self.program(gates, modes), "gaussian").cov()[:modes, :modes]

    def amplitudes(
        self, gates: Sequence[Operation], modes: int, cutoff: int, from_vacuum: bool = True
    ) -> np.ndarray:
        """With one axis a mode, from the Fock simulator. The cutoff bounds each mode's photons."""
        ket = None if from_vacuum else np.ones((cutoff,) * modes, complex)
        return self._state(self.program(gates, modes, ket), "fock", cutoff_dim=cutoff).ket()


Simulator = Piquasso | StrawberryFields
SIMULATORS: dict[str, type[Simulator]] = {
    "piquasso": Piquasso,
    "strawberryfields": StrawberryFields,
}


def installed_simulators() -> list[str]:
    return [package for package in SIMULATORS if importlib.util.find_spec(package)]


def import_strawberryfields() -> Any:
    """Its last release imports two names that SciPy and setuptools have dropped: lend them."""

    def data_folder(package: str, folder: str) -> str:
        return str(Path(sys.modules[package].__path__[0], folder))

    with ExitStack() as loans:
        loans.enter_context(
            patch.object(scipy.integrate, "simps", scipy.integrate.simpson, create=True)
        )
        if "pkg_resources" not in sys.modules:
            sys.modules["pkg_resources"] = SimpleNamespace(resource_filename=data_folder)  # type: ignore[assignment]
            loans.callback(sys.modules.pop, "pkg_resources")
        return importlib.import_module("strawberryfields")
