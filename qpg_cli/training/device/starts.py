"""Where a fit for a device starts: an order of the assets along the chip, and settings for it."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from qpg_cli.optics import Floats
from qpg_cli.optics.mesh import decompose, mesh_matrix, neighbour_views
from qpg_cli.training.device.response import Chip
from qpg_cli.training.direct import solved_design
from qpg_cli.training.problem import Problem
from qpg_cli.training.spectrum import Spectrum

# Keeps the inverse of a singular target finite.
_RIDGE = 0.05
# The spread of the random factors, and shifts in rank, that make one start differ from the next.
_SHUFFLE, _RANK_SHUFFLE = 0.2, 1.5
# Beyond this, the best order of a cluster tree's leaves costs more than it gains.
_MOST_MODES_ORDERED = 300


class Starts:
    def __init__(self, problem: Problem, chip: Chip, rng: np.random.Generator) -> None:
        self._chip, self._rng, self._target = chip, rng, problem.target
        # The same loss on every path could stand at the detectors, where the direct solver has it.
        path = chip.device.source_efficiency * chip.mesh.mean_transmission
        self._transmission = max(path * float(problem.transmission.mean()), 1e-6)
        self._even = replace(problem, transmission=np.full(problem.modes, self._transmission))
        self._precision = np.linalg.inv(problem.target + _RIDGE * np.eye(problem.modes))

    def first(self) -> tuple[np.ndarray, Floats]:
        """The assets in the user's order."""
        order = np.arange(len(self._target))
        if self._chip.mesh.is_universal:
            return order, self._solved
        if not self._target.all():  # unrelated blocks may need only the first columns
            needed, beyond = np.split(
                self._solved, [2 * self._chip.layout.sources + self._chip.mesh.splitters]
            )
            if not beyond.any():
                return order, needed
        return order, self._gathering(order)

    def another(self) -> tuple[np.ndarray, Floats]:
        if not self._chip.mesh.is_universal:
            order = self._clustered_order()
            return order, self._gathering(order)
        order, is_pair = self._edge_order(), self._chip.layout.is_pair
        places = self._rng.random(len(is_pair))
        # Sources come narrowest first, and two of the narrowest take the edges.
        narrow = np.argsort(
            np.arange(len(is_pair)) + self._rng.normal(0, _RANK_SHUFFLE, len(is_pair))
        )
        places[narrow[:2]] = (-1, 2)[: len(is_pair)]
        sources = np.lexsort([places, ~is_pair])
        return order, self.rerouted(self._solved, order, sources)

    def rerouted(self, settings: Floats, outputs: np.ndarray, sources: np.ndarray) -> Floats:
        """The same lossless circuit with its outputs and sources in new places."""
        layout, depth = self._chip.layout, self._chip.device.depth
        squeezing, alignment, angles = self._chip.split(settings)
        by_source = layout.source_modes()
        inputs = [mode for source in sources for mode in by_source[source]]
        matrix = mesh_matrix(angles, layout.modes, depth)[np.ix_(outputs, np.array(inputs))]
        return self._realised(squeezing[sources], alignment[sources], matrix)

    def _realised(self, squeezing: Floats, alignment: Floats, matrix: Floats) -> Floats:
        layout = self._chip.layout
        angles, signs = decompose(matrix)
        alignment = alignment * signs[layout.first] * signs[layout.last]
        spare = np.zeros(max(self._chip.mesh.splitters - len(angles), 0))
        return np.concatenate([squeezing, alignment, angles, spare])

    @cached_property
    def _solved(self) -> Floats:
        design = solved_design(self._even)
        return self._realised(design.squeezing, design.alignment, design.matrix(self._chip.layout))

    def _edge_order(self) -> np.ndarray:
        """The edge modes skip every other splitter, so they let in the least vacuum. They get the
        assets that the others nearly determine, whose correlations need the least noise."""
        modes = len(self._target)
        need = self._precision.diagonal() * self._rng.lognormal(0, _SHUFFLE, modes)
        ranked = np.argsort(-need)
        return np.concatenate([ranked[::2], ranked[1::2][::-1]])

    def _clustered_order(self) -> np.ndarray:
        """A shallow mesh reaches only near modes, so related assets sit side by side."""
        modes = len(self._target)
        related = (self._target, self._precision)[self._rng.integers(2)]
        strength = np.abs(related[np.triu_indices(modes, 1)])
        strength *= self._rng.lognormal(0, _SHUFFLE, len(strength))
        is_narrow = modes <= _MOST_MODES_ORDERED
        tree = linkage(strength.max() - strength, "average", optimal_ordering=is_narrow)
        return np.roll(leaves_list(tree), self._rng.integers(modes) * self._rng.integers(2))

    def _gathering(self, order: np.ndarray) -> Floats:
        """Jacobi's rotations, from the detectors back. Each splitter removes the correlation of its
        two modes and sends the wider one inwards, so that the market ends on a central source."""
        mesh, layout = self._chip.mesh, self._chip.layout
        covariance, angles = self._target[np.ix_(order, order)], np.empty(mesh.splitters)
        # Light moves one mode a column, so a wide chip needs a centre in each stretch.
        needed = mesh.modes / (2 * len(mesh.layers))
        stretch = mesh.modes / max(self._rng.choice([np.floor(needed), np.ceil(needed)]), 1)
        for first, span in reversed(mesh.layers):
            a = np.arange(first, mesh.modes - 1, 2)
            gap = covariance[a, a] - covariance[a + 1, a + 1]
            is_before_centre = (a + 1) % stretch < stretch / 2
            angles[span] = (
                np.arctan2(2 * covariance[a, a + 1], gap) + np.pi * is_before_centre
            ) / 2
            for _ in range(2):
                covariance = covariance.T.copy()
                neighbour_views(covariance)[first][:] *= np.exp(-1j * angles[span])
        angles[: layout.pairs] -= np.pi / 4  # a pair supplies the sum and difference of its modes
        return np.concatenate([*self._sources_for(covariance.diagonal()), angles])

    def _sources_for(self, variances: Floats) -> tuple[Floats, Floats]:
        """Scaled until the narrowest clears the vacuum let in, or the widest meets the bound."""
        most, transmission = self._even.squeezing_bounds[1], self._transmission
        widest = 1 + transmission * np.expm1(2 * most)
        scale = min(widest / variances.max(), (1 - transmission / 2) / max(variances.min(), 1e-9))
        return self._spectrum.nearest(1 + (scale * variances - 1) / transmission, most)[:2]

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self._even)
