"""Sources whose own tails come from a Kerr gate, in the photon-number basis."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.circuit import NoExactForm
from qpg_cli.optics.fock import hermite_functions, term_count
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.kerr_tables import grid
from qpg_cli.optics.mixture import Source
from qpg_cli.optics.normal_mixture import FARTHEST
from qpg_cli.optics.source_density import KerrSource

_NEGLECTED = 1e-26
# The search's tables stop here, so that the nodes of a wavefunction leave them finite and smooth.
_LEAST_TABLED_DENSITY = 1e-13
# Hermite functions overflow past 75, and no source has a density above `_NEGLECTED` out here.
_REACH = 70.0
_CELLS_PER_WIDTH = 5


def _density(state: Complexes, phases: Floats, basis: Floats) -> Floats:
    """|Σ_n c_n·exp(inθ)·h_n(y)|², shape (…, phases, points), in the precision of `basis`."""
    turns = np.ones((len(phases), len(basis)), complex)
    turns[:, 1:] = np.exp(1j * phases)[:, None]
    weights = state[..., None, :] * turns.cumprod(axis=1)
    parts = np.array([weights.real, weights.imag], basis.dtype) @ basis
    return parts[0] ** 2 + parts[1] ** 2


@dataclass(frozen=True, eq=False)
class _DisplacedSource:
    state: Complexes
    squeezing: float
    displacement: float

    def density(self, positions: Floats, phases: Floats) -> Floats:
        basis = hermite_functions(len(self.state), positions[0].clip(-_REACH, _REACH))
        return _density(self.state, phases, basis)

    def log_density(self, positions: Floats, phases: Floats) -> Floats:
        """Under 1e-26 it is an upper bound: the tail of the state's widest quadrature."""
        beyond = (np.abs(positions[0]) - abs(self.displacement)).clip(0, FARTHEST)
        logs = np.log(self.density(positions, phases) + _NEGLECTED)
        widest = -(beyond**2) * math.exp(-2 * self.squeezing) / 2
        return np.where(widest < math.log(_NEGLECTED), widest, logs)


@dataclass(frozen=True, eq=False)
class _EvenSource:
    source: KerrSource

    def density(self, positions: Floats, phases: Floats) -> Floats:
        return self.source.density(positions, 2 * phases)

    def log_density(self, positions: Floats, phases: Floats) -> Floats:
        return self.source.log_density(positions, 2 * phases)


@dataclass(frozen=True, eq=False)
class KerrSources(DrivenSources):
    kappa: Floats

    @cached_property
    def states(self) -> Complexes:
        """Amplitudes at θ = 0, shape (N, photon numbers).

        Before the Kerr gate, (a·cosh r + a†·sinh r)|ψ⟩ = (i·d/2)·exp(−r)|ψ⟩ gives a recurrence.
        """
        reach = math.sqrt(2 * term_count(self.squeezing.max(), _NEGLECTED))
        count = math.ceil((reach + np.abs(self.displacement).max() / 2 + 1) ** 2)
        ratio = np.tanh(self.squeezing)
        push = self.displacement / 2 * np.exp(-self.squeezing) / np.cosh(self.squeezing)
        sizes = np.zeros((count + 1, self.modes))
        sizes[1] = 1
        for n in range(1, count):
            sizes[n + 1] = (push * sizes[n] + ratio * math.sqrt(n - 1) * sizes[n - 1]) / n**0.5
        photons = np.arange(count)
        turns = np.exp(1j * np.outer(self.kappa, photons**2)) * 1j ** (photons % 4)
        return (sizes[1:] / np.linalg.norm(sizes, axis=0)).T * turns

    def _tail_columns(self) -> Iterator[Column]:
        return on_each_mode("kerr", "kerr", self.kappa, idle=0)

    def attenuated(self, transmission: Floats) -> "KerrSources":
        raise NoExactForm("We have no exact density for Kerr gates followed by loss.")

    def raw_moments(self, phases: Floats) -> Floats:
        photons = np.arange(self.states.shape[1])
        state = self.states[:, None] * np.exp(1j * np.outer(phases, photons))
        once = _position_times(state)
        twice = _position_times(once)
        pairs = (state, once), (once, once), (once, twice), (twice, twice)
        return np.array([np.vecdot(bra, ket).real for bra, ket in pairs])

    def log_table(self, positions: Floats, phases: Floats) -> Floats:
        basis = hermite_functions(self.states.shape[1], positions.astype(float))
        return np.log(_density(self.states, phases, basis) + _LEAST_TABLED_DENSITY)

    def densities(self) -> list[Source]:
        each = zip(self.states, self.squeezing, self.displacement, self.kappa, strict=True)
        return [
            _DisplacedSource(state, r, shift)
            if shift
            else _EvenSource(KerrSource(False, r, 4 * kappa))
            for state, r, shift, kappa in each
        ]

    @cached_property
    def _grid(self) -> tuple[Floats, float, Floats]:
        """Cell centres, their width, and the Hermite functions there."""
        strongest = self.squeezing.max()
        centres, width = grid(strongest, _CELLS_PER_WIDTH)
        half = len(centres) // 2 + math.ceil(np.abs(self.displacement).max() / width)
        centres = (np.arange(-half, half) + 0.5) * width
        # Single precision errs by 1e-14 in a tail's density. Underflow would make it slow.
        count = np.flatnonzero(np.abs(self.states).max(axis=0) > 1e-7)[-1] + 1
        basis = hermite_functions(count, centres)
        return centres, width, np.where(np.abs(basis) > 1e-12, basis, 0).astype(np.float32)

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """Shots of one level take their counts in a source's cells from one multinomial draw."""
        centres, width, basis = self._grid
        driven, level = self.shared.draw(shots, rng)
        present, counts = np.unique(level, return_counts=True)
        grouped, centres = np.empty((self.modes, shots)), np.tile(centres, len(counts))
        for mode, row in enumerate(grouped):
            phases = self.phases[mode] + driven[mode, present]
            cells = _cells(_density(self.states[mode, : len(basis)], phases, basis))
            row[:] = centres.repeat(rng.multinomial(counts, cells).ravel())
            # Two uniforms make the density piecewise linear between the cell centres.
            row += width * (rng.random(shots) - rng.random(shots))
        for group in np.split(grouped, counts.cumsum()[:-1], axis=1):
            rng.permuted(group, axis=1, out=group)
        return grouped.take(np.argsort(np.argsort(level, kind="stable")), axis=1).T


def _position_times(state: Complexes) -> Complexes:
    roots, moved = np.sqrt(np.arange(1, state.shape[-1])), np.zeros_like(state)
    moved[..., 1:] = roots * state[..., :-1]
    moved[..., :-1] += roots * state[..., 1:]
    return moved


def _cells(density: Floats) -> Floats:
    """Probabilities, shape (levels, cells): p − p″·width²/12 undoes the spreading."""
    cells = 14 * density
    cells[:, 1:] -= density[:, :-1]
    cells[:, :-1] -= density[:, 1:]
    shares = np.maximum(cells, 0, dtype=float)
    return shares / shares.sum(axis=1, keepdims=True)
