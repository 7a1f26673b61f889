"""Piquasso and Strawberry Fields behind one small interface."""

import importlib.util
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import scipy.integrate

# A kind, its modes and its value. In both simulators a vacuum sample of x has variance 1.
Operation = tuple[str, tuple[int, ...], Any]


class Light(NamedTuple):
    """The mean and covariance of all positions, and then all momenta."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def vacuum(cls, modes: int) -> "Light":
        return cls(np.zeros(2 * modes), np.eye(2 * modes))


class Piquasso:
    name = "Piquasso"
    # Its two-mode gates lose all accuracy somewhere past a cutoff of 150.
    most_cutoff = 100
    # By the number of modes, the cutoff at which a circuit still takes only seconds.
    joint_cutoffs = (0, 0, 100, 76, 44)

    def __init__(self) -> None:
        import piquasso as pq

        self._pq, self.version = pq, pq.__version__
        self._instructions = {
            "squeeze": pq.Squeezing,
            "squeeze2": pq.Squeezing2,
            "phase": pq.Phaseshifter,
            "displace_x": lambda shift: pq.PositionDisplacement(shift / 2),
            "displace_p": lambda shift: pq.MomentumDisplacement(shift / 2),
            "kerr": pq.Kerr,
            "cross_kerr": pq.CrossKerr,
            "beamsplitter": lambda angle: pq.Beamsplitter(angle, 0.0),
            "loss": lambda kept: pq.Attenuator(math.acos(math.sqrt(kept))),
            "passive": self._passive,
        }

    def _passive(self, transfer: np.ndarray) -> Any:
        matrix = np.kron(transfer.real, np.eye(2)) + np.kron(transfer.imag, [[0, -1], [1, 0]])
        noise = np.eye(len(matrix)) - matrix @ matrix.T
        return self._pq.DeterministicGaussianChannel(matrix, noise)

    def program(self, gates: Sequence[Operation], from_vacuum: bool = True) -> Any:
        steps = [self._instructions[kind](value).on_modes(*modes) for kind, modes, value in gates]
        return self._pq.Program([self._pq.Vacuum(), *steps] if from_vacuum else steps)

    def gaussian(self, gates: Sequence[Operation], light: Light) -> Light:
        # Its validation refuses a loss channel on several modes, and is slow for wide circuits.
        config = self._pq.Config(validate=False)
        simulator = self._pq.GaussianSimulator(d=len(light.mean) // 2, config=config)
        state = simulator.create_initial_state()
        state.xxpp_mean_vector, state.xxpp_covariance_matrix = light.mean, 2 * light.covariance
        state = simulator.execute(self.program(gates, False), initial_state=state).state
        return Light(state.xxpp_mean_vector.real, state.xxpp_covariance_matrix.real / 2)

    def fock(self, gates: Sequence[Operation], ket: np.ndarray) -> np.ndarray:
        """Amplitudes have one axis a mode. Its length bounds the photons of all modes together."""
        simulator = self._pq.PureFockSimulator(d=ket.ndim, config=self._pq.Config(cutoff=len(ket)))
        state = simulator.create_initial_state()
        state.state_vector = np.arange(1, len(state.state_vector) + 1)
        places = state.get_tensor_representation().real.astype(int)
        state.state_vector = np.empty(len(state.state_vector), complex)
        state.state_vector[places[places > 0] - 1] = ket[places > 0]
        result = simulator.execute(self.program(gates, False), initial_state=state)
        return result.state.get_tensor_representation()


class StrawberryFields:
    name = "Strawberry Fields"
    # A two-mode gate is an array of cutoff⁴ numbers.
    most_cutoff = 45
    joint_cutoffs = (0, 0, 45, 45, 24)

    def __init__(self) -> None:
        self._sf = sf = import_strawberryfields()
        self.version = sf.__version__
        self._operations = {
            "squeeze": sf.ops.Sgate,
            "squeeze2": sf.ops.S2gate,
            "phase": sf.ops.Rgate,
            "displace_x": sf.ops.Xgate,
            "displace_p": sf.ops.Zgate,
            "kerr": sf.ops.Kgate,
            "cross_kerr": sf.ops.CKgate,
            "beamsplitter": lambda angle: sf.ops.BSgate(angle, 0.0),
            "loss": sf.ops.LossChannel,
            "passive": sf.ops.PassiveChannel,
        }

    def program(self, gates: Sequence[Operation], modes: int, preparation: Any = None) -> Any:
        program = self._sf.Program(modes)
        with program.context as register:
            if preparation is not None:
                preparation | register
            for kind, targets, value in gates:
                self._operations[kind](value) | tuple(register[mode] for mode in targets)
        return program

    def _state(self, program: Any, backend: str, **options: int) -> Any:
        # An engine keeps its state between runs, so each run gets a new one.
        engine = self._sf.Engine(backend, backend_options=options)
        with np.errstate(over="ignore"):  # in a determinant that only tells if the state is pure
            return engine.run(program, compile_options={"warn_connected": False}).state

    def gaussian(self, gates: Sequence[Operation], light: Light) -> Light:
        with np.errstate(over="ignore"):
            start = self._sf.ops.Gaussian(light.covariance, light.mean, decomp=False)
        state = self._state(self.program(gates, len(light.mean) // 2, start), "gaussian")
        return Light(state.means(), state.cov())

    def fock(self, gates: Sequence[Operation], ket: np.ndarray) -> np.ndarray:
        """Amplitudes have one axis a mode. Its length bounds each mode's photons."""
        program = self.program(gates, ket.ndim, self._sf.ops.Ket(ket.astype(complex)))
        return self._state(program, "fock", cutoff_dim=len(ket)).ket()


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
