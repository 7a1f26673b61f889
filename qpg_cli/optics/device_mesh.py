"""Second moments through a real mesh with loss and phase jitter. They are exact for any sources.

With M = ⟨aa⟩ and K = ⟨a†a⟩, the covariance is V = I + 2·Re(K + M). A lossy column T takes each of
them to T·(…)·Tᵀ. Jitter σ then multiplies what is off their diagonals by exp(−σ²), and M's diagonal
by exp(−2σ²). *Excess* moments are 2·Re K and 2·Re M, stacked, or only their sum without jitter.

`Ladder` follows any gate list. This follows one real mesh in place, with its gradient, and is some
ten times as fast, which a fit needs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.device import Device
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.mesh import layers, neighbour_views


@dataclass(frozen=True, eq=False)
class DeviceMesh:
    device: Device
    modes: int

    @cached_property
    def layers(self) -> tuple[tuple[int, slice], ...]:
        return layers(self.modes, self.device.depth)

    @cached_property
    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Each splitter's column, and its first mode."""
        firsts = [np.arange(first, self.modes - 1, 2) for first, _ in self.layers]
        columns = np.repeat(np.arange(len(firsts)), [len(modes) for modes in firsts])
        return columns, np.concatenate(firsts)

    @property
    def splitters(self) -> int:
        return self.layers[-1][1].stop

    @property
    def is_universal(self) -> bool:
        """Whether it could make every orthogonal matrix, but for its loss."""
        return self.splitters >= self.modes * (self.modes - 1) // 2

    @property
    def mean_transmission(self) -> float:
        """Of a path that meets the mean number of splitters."""
        return float(self.device.splitter_transmission ** (2 * self.splitters / self.modes))

    def columns(self, angles: Floats) -> Iterator[Column]:
        transmission, jitter = self.device.splitter_transmission, self.device.phase_jitter
        for _, span in self.layers:
            if len(upper := self.positions[1][span]):
                split = np.column_stack([upper, upper + 1])
                yield Column("mesh", "beamsplitter", split, angles[span])
                if transmission < 1:
                    losses = np.full(split.size, transmission)
                    yield Column("mesh", "loss", split.reshape(-1, 1), losses)
            yield from on_each_mode("mesh", "jitter", np.full(self.modes, jitter), idle=0)

    def factors(self, angles: Floats) -> Complexes:
        """What each splitter, with its loss, multiplies x_a + i·x_{a+1} by."""
        return math.sqrt(self.device.splitter_transmission) * np.exp(1j * angles)

    def transfers(self, angles: Floats) -> Iterator[Floats]:
        """The map to the outputs from after each column, last first, and then from the inputs.

        The same array is yielded each time.
        """
        matrix = np.eye(self.modes)
        views, undo = neighbour_views(matrix), self.factors(-angles)
        yield matrix
        for first, span in reversed(self.layers):
            views[first] *= undo[span]
            yield matrix

    def transfer(self, angles: Floats) -> Floats:
        """X: without jitter, the outputs are X·y plus normal noise of covariance I − X·Xᵀ."""
        *_, matrix = self.transfers(angles)
        return matrix

    def excess(self, variance: Floats, covariance: Floats) -> Floats:
        """The excess moments of sources, from each mode's mean variance over x and p, and V."""
        if not self.device.phase_jitter:
            return (covariance - np.eye(self.modes))[None]
        return np.array([np.diag(variance - 1), covariance - np.diag(variance)])

    @cached_property
    def _dephasing(self) -> Floats:
        factor = math.exp(-(self.device.phase_jitter**2))
        dephasing = np.full((2, self.modes, self.modes), factor)
        np.fill_diagonal(dephasing[0], 1)
        np.fill_diagonal(dephasing[1], factor**2)
        return dephasing

    def propagate(self, excess: Floats, angles: Floats, history: Floats | None = None) -> Floats:
        """V at the outputs. `history` receives the excess after each column, before its jitter."""
        moments, factors = _Symmetric(excess), self.factors(angles)
        for column, (first, span) in enumerate(self.layers):
            moments.transform(first, factors[span])
            if history is not None:
                history[column] = moments.values
            if self.device.phase_jitter:
                moments.values *= self._dephasing
        covariance = moments.values.sum(axis=0)
        return (covariance + covariance.T) / 2 + np.eye(self.modes)

    def pull_back(self, gradient: Floats, angles: Floats, history: Floats) -> tuple[Floats, Floats]:
        """From a symmetric ∂L/∂V to ∂L/∂θ, and to ∂L/∂(the sources' excess)."""
        adjoint = _Symmetric(np.broadcast_to(gradient, history.shape[1:]))
        undo, adjoints = self.factors(-angles), np.empty_like(history)
        for column, (first, span) in reversed(list(enumerate(self.layers))):
            if self.device.phase_jitter:
                adjoint.values *= self._dephasing
            adjoints[column] = adjoint.values
            adjoint.transform(first, undo[span])
        torque = np.vecdot(history[:, :, :-1], adjoints[:, :, 1:])
        torque -= np.vecdot(history[:, :, 1:], adjoints[:, :, :-1])
        return 2 * torque.sum(axis=1)[self.positions], adjoint.values


class _Symmetric:
    """A stack of symmetric matrices S that a column takes to T·S·Tᵀ, in place."""

    def __init__(self, values: Floats) -> None:
        self.values = np.array(values, order="C")
        self._half_done = np.empty_like(self.values)
        self._views = neighbour_views(self.values), neighbour_views(self._half_done)

    def transform(self, first: int, factors: Complexes) -> None:
        self._half_done[:] = self.values
        self._views[1][first] *= factors
        self.values[:] = self._half_done.swapaxes(1, 2)
        self._views[0][first] *= factors
