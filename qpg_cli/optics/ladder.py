"""The first and second moments of the mode operators, and what each kind of gate does to them.

Only a Kerr gate or a photon subtraction needs to know more of the state than these.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from types import ModuleType

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.gates import Column

PASSIVE = ("beamsplitter", "phase", "loss")
# From so many columns on, it is faster to multiply them out first.
_MOST_DIRECT_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class Ladder:
    """`mean` is ⟨a⟩, `pairing` is M = ⟨a_i·a_j⟩ and `number` is K = ⟨a_j†·a_i⟩."""

    mean: Complexes
    pairing: np.ndarray
    number: np.ndarray

    @classmethod
    def vacuum(cls, modes: int) -> "Ladder":
        return cls(np.zeros(modes, complex), *np.zeros((2, modes, modes)))

    @classmethod
    def about(cls, mean: Complexes, pairing: np.ndarray, number: np.ndarray) -> "Ladder":
        """From the moments about the mean."""
        return cls(mean, pairing + np.outer(mean, mean), number + np.outer(mean, mean.conj()))

    @classmethod
    def of_fock_states(cls, states: Sequence[Complexes]) -> "Ladder":
        """Of independent groups of modes, in order. A group's amplitudes have an axis a mode."""
        modes, start = sum(state.ndim for state in states), 0
        mean, (pairing, number) = np.zeros(modes, complex), np.zeros((2, modes, modes), complex)
        for state in states:
            once = [lowered(state, axis) for axis in range(state.ndim)]
            own, norm = slice(start, start := start + state.ndim), np.vdot(state, state)
            mean[own] = means = np.array([np.vdot(state, each) for each in once]) / norm
            twice = [[np.vdot(state, lowered(a, j)) for j in range(state.ndim)] for a in once]
            pairing[own, own] = np.divide(twice, norm) - np.outer(means, means)
            overlaps = [[np.vdot(b, a) for b in once] for a in once]
            number[own, own] = np.divide(overlaps, norm) - np.outer(means, means.conj())
        return cls.about(mean, pairing, number)

    @property
    def photons(self) -> Floats:
        return self.number.diagonal().real

    def central(self) -> tuple[Complexes, Complexes]:
        """M and K about the mean."""
        mean = self.mean
        return self.pairing - np.outer(mean, mean), self.number - np.outer(mean, mean.conj())

    def covariance(self) -> Floats:
        """V of the positions."""
        x = 2 * self.mean.real
        return np.eye(len(x)) + 2 * (self.number + self.pairing).real - np.outer(x, x)

    def quadrature_covariance(self) -> Floats:
        """Of all positions and then all momenta."""
        pairing, number = self.central()
        of_p = np.eye(len(self.mean)) + 2 * (number - pairing).real
        cross = 2 * (pairing - number).imag
        return np.block([[self.covariance(), cross], [cross.T, of_p]])

    def real(self) -> "Ladder":
        """All that the positions depend on, if no phase is still to come."""
        return replace(self, pairing=self.pairing.real, number=self.number.real)

    def displaced(self, modes: np.ndarray, amplitudes: np.ndarray) -> "Ladder":
        mean = self.mean.copy()
        mean[modes] += amplitudes
        return Ladder.about(mean, *self.central())

    def squeezed(self, column: Column) -> "Ladder":
        """a → a·cosh r − a†·sinh r, or for a pair a₁ → a₁·cosh r + a₂†·sinh r."""
        count = len(self.mean)
        partner, squeezing = np.arange(count), np.zeros(count)
        partner[column.modes] = column.modes[:, ::-1]
        squeezing[column.modes] = column.values[:, None] * (-1 if column.kind == "squeeze" else 1)
        own, other = np.cosh(squeezing), np.sinh(squeezing)

        def rows(of_a: np.ndarray, of_adjoint: np.ndarray) -> np.ndarray:
            return own[:, None] * of_a + other[:, None] * of_adjoint[partner]

        with_a = rows(self.pairing, self.number.conj())  # ⟨a′_i·a_j⟩
        with_adjoint = rows(self.number + np.eye(count), self.pairing.conj())  # ⟨a′_i·a_j†⟩
        return Ladder(
            own * self.mean + other * self.mean.conj()[partner],
            rows(with_a.T, with_adjoint.T).T,
            rows(with_adjoint.T, with_a.T).T - np.eye(count),
        )

    def passed(self, columns: Sequence[Column]) -> "Ladder":
        """Through passive gates a → T·a. The vacuum that loss lets in adds nothing to M or K."""
        if len(columns) > _MOST_DIRECT_COLUMNS:
            transfer = passive_map(columns, np.eye(len(self.mean)))
            return Ladder(
                transfer @ self.mean,
                transfer @ self.pairing @ transfer.T,
                transfer @ self.number @ transfer.conj().T,
            )
        return Ladder(
            passive_map(columns, self.mean[:, None])[:, 0],
            passive_map(columns, passive_map(columns, self.pairing).T),
            passive_map(columns, passive_map(columns, self.number).conj().T),
        )

    def dephased(self, once: np.ndarray, sums: np.ndarray, differences: np.ndarray) -> "Ladder":
        """After random phases, from the means of e^{iθ_i}, e^{i(θ_i+θ_j)} and e^{i(θ_i−θ_j)}."""
        return Ladder(self.mean * once, self.pairing * sums, self.number * differences)

    def after_kerr(self, kappa: Floats, sources: Sequence[tuple[int, ...]]) -> "Ladder":
        """Of independent Gaussian `sources`, each on one mode or two. a → exp(iκ(2n + 1))·a."""
        mean, (pairing, number) = self.mean.copy(), self.central()
        tilted = partial(_tilted, self.mean, *self.central())
        for size in {len(source) for source in sources}:
            modes = np.array([source for source in sources if len(source) == size])
            turns = kappa[modes][None] * np.eye(size)[:, None, :]  # by mode, source and mode
            for i in range(size):
                weight, means, _ = tilted(modes, 2 * turns[i])
                mean[modes[:, i]] = np.exp(1j * kappa[modes[:, i]]) * weight * means[:, i]
            for i, j in product(range(size), repeat=2):
                first, second = modes[:, i], modes[:, j]
                weight, _, products = tilted(modes, 2 * (turns[i] + turns[j]))
                weight *= np.exp(1j * (kappa[first] + kappa[second]) * (1 + (i == j)))
                pairing[first, second] = weight * products[:, i, j] - mean[first] * mean[second]
                weight, _, products = tilted(modes, 2 * (turns[i] - turns[j]))
                weight *= np.exp(1j * (kappa[first] - kappa[second]))
                number[first, second] = (
                    weight * products[:, i, size + j] - mean[first] * mean[second].conj()
                )
        return Ladder.about(mean, pairing, number)


def _tilted(
    mean: Complexes, pairing: Complexes, number: Complexes, modes: np.ndarray, angles: Floats
) -> tuple[Complexes, Complexes, Complexes]:
    """⟨exp(iθ·n)⟩ of each source, and the means and products of (a, a†) under that weight.

    In normal order exp(iθn) is exp((e^{iθ} − 1)·a†a), so these are Gaussian integrals.
    """
    size, block = modes.shape[1], (modes[:, :, None], modes[:, None, :])
    pairing, number = pairing[block], number[block]
    spread = np.block([[pairing, number], [number.conj(), pairing.conj()]])
    centre = np.hstack([mean[modes], mean[modes].conj()])[..., None]
    form = np.tile(-np.expm1(1j * angles), 2)[..., None] * np.roll(np.eye(2 * size), size, 1)
    damping = np.eye(2 * size) + spread @ form
    means = np.linalg.solve(damping, centre)
    weight = np.exp(-(centre.mT @ form @ means)[:, 0, 0] / 2)
    weight /= np.sqrt(np.linalg.eigvals(damping)).prod(axis=1)
    return weight, means[..., 0], np.linalg.solve(damping, spread) + means * means.mT


def passive_map(columns: Sequence[Column], matrix: np.ndarray) -> np.ndarray:
    """T·`matrix`, where these beam splitters, phases and losses take a to T·a."""
    has_phase = any(column.kind == "phase" for column in columns)
    matrix = np.array(matrix, complex if has_phase else None, order="C")
    parts = matrix.view(float)
    for column in columns:
        modes, values = column.modes.ravel(), column.values
        is_run = bool((modes[1:] - modes[:-1] == 1).all())  # a slice then spares a copy
        rows = slice(modes[0], modes[-1] + 1) if is_run else modes
        if column.kind == "beamsplitter":
            cos, sin = np.cos(values), np.sin(values)
            turns = np.array([cos, -sin, sin, cos]).T.reshape(-1, 2, 2)
            parts[rows] = (turns @ parts[rows].reshape(len(values), 2, -1)).reshape(len(modes), -1)
        elif column.kind == "phase":
            matrix[rows] *= np.exp(1j * values)[:, None]
        else:
            parts[rows] *= np.sqrt(values)[:, None]
    return matrix


def lowered(state: Complexes, axis: int = -1, xp: ModuleType = np) -> Complexes:
    """a·|ψ⟩, for the mode on `axis`. `xp` is NumPy or JAX's."""
    last = xp.moveaxis(state, axis, -1)
    return xp.moveaxis(xp.roll(last * np.sqrt(np.arange(last.shape[-1])), -1, -1), -1, axis)
