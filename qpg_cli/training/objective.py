"""The training loss as a function of one flat vector: phases, squeezing, then mesh angles."""

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import after_loss, correlation_of
from qpg_cli.optics.mesh import angle_gradient, fold_angles, mesh_matrix, splitter_count
from qpg_cli.optics.sources import ResponseOfSqueezing, exact_response
from qpg_cli.optics.squeezed import SqueezedCircuit
from qpg_cli.training.losses import Loss, lossless_covariance_gradient
from qpg_cli.training.problem import Problem


class Objective:
    """`response` gives the sources' moments; the default is the closed form."""

    def __init__(
        self, problem: Problem, loss: Loss, response: ResponseOfSqueezing | None = None
    ) -> None:
        self.problem, self._loss = problem, loss
        self._response = response or exact_response(problem.layout, problem.kappa)
        self._is_lossy = bool((problem.transmission < 1).any())

    def per_parameter(self, phase: object, squeezing: object, angle: object) -> Floats:
        """Repeat one value for each kind of parameter into the order of the flat vector."""
        layout = self.problem.layout
        counts = [layout.modes, layout.sources, splitter_count(layout.modes)]
        return np.repeat(np.array([phase, squeezing, angle], float), counts, axis=0)

    def bounds(self, free_angles: bool = False) -> Floats:
        """Shape (parameters, 2). Phases are always free."""
        free = (-np.inf, np.inf)
        angles = free if free_angles else self.problem.angle_bounds
        return self.per_parameter(free, self.problem.squeezing_bounds, angles)

    def folded(self, vector: Floats) -> Floats:
        """The same state, with the angles within π of their lower bound."""
        phases, squeezing, angles = self._split(vector)
        angles, signs = fold_angles(angles, self.problem.modes, self.problem.lowest_angle)
        return np.concatenate([phases + np.pi * (signs < 0), squeezing, angles])

    def _split(self, vector: Floats) -> tuple[Floats, Floats, Floats]:
        modes, sources = self.problem.modes, self.problem.layout.sources
        return vector[:modes], vector[modes : modes + sources], vector[modes + sources :]

    def circuit(self, vector: Floats) -> SqueezedCircuit:
        phases, squeezing, angles = self._split(vector)
        return self.problem.circuit(squeezing, phases, angles)

    def evaluate(self, vector: Floats, with_gradient: bool) -> tuple[float, Floats, Floats | None]:
        """The loss, the generated correlation matrix and, if asked for, the loss's gradient."""
        problem, layout = self.problem, self.problem.layout
        phases, squeezing, angles = self._split(vector)
        moments = self._response(squeezing)
        turn = np.exp(1j * layout.summed(phases))
        coherence = moments.coherence * turn
        mesh = mesh_matrix(angles, layout.modes)
        mixed = mesh @ layout.covariance(moments.variance, coherence.real)
        covariance = mixed @ mesh.T
        if self._is_lossy:
            covariance = after_loss(covariance, problem.transmission)
        correlation = correlation_of(covariance)
        if not with_gradient:
            return self._loss.value(correlation), correlation, None

        value, by_correlation = self._loss.value_and_gradient(correlation)
        by_covariance = lossless_covariance_gradient(
            by_correlation, covariance, correlation, problem.transmission
        )
        by_block = mesh.T @ by_covariance @ mesh
        by_variance = layout.summed(by_block.diagonal()) * np.where(layout.is_pair, 1, 0.5)
        by_modulation = by_block[layout.first, layout.last] * np.where(layout.is_pair, 2, -1)
        by_phase = np.zeros(layout.modes)
        by_phase[layout.first] -= by_modulation * coherence.imag
        by_phase[layout.last] -= by_modulation * coherence.imag
        by_squeezing = (
            by_variance * moments.variance_slope
            + by_modulation * (moments.coherence_slope * turn).real
        )
        by_angle = angle_gradient(angles, mesh, 2 * by_covariance @ mixed)
        return value, correlation, np.concatenate([by_phase, by_squeezing, by_angle])
