"""A circuit's outputs as a mixture of normals, which conditions can be solved for.

    x = offset + A·y,    y | state ~ N(mean, diagonal variance)

A state is a level of the shared drive and one component for each source. Sources that are no such
mixture get a fitted one, and the ratio of their true density to it becomes a weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli import progress
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit, NoExactForm
from qpg_cli.optics.mixture import SourceMixture
from qpg_cli.optics.normal_mixture import NormalMixtureSource
from qpg_cli.risk.conditions.fitted_sources import (
    PAIR_AXES,
    FittedSource,
    fitted_circuit,
    fitted_source,
)

# Thermal ancillas have endless levels. Those this many nats under the likeliest are left out.
_DEEPEST_LEVEL = 38.0
# In more modes than this, a few normals cannot follow a whole circuit's density.
_MOST_JOINT_MODES = 4


class States(NamedTuple):
    """`levels` has shape (count,), and `components` (sources, count)."""

    levels: np.ndarray
    components: np.ndarray


@dataclass(frozen=True, eq=False)
class NormalForm:
    """`means` and `variances` have the shape (levels, components, entries of y), `weights` has
    (sources, components), and `owners` gives the source of each entry of y.
    """

    linear_map: Floats
    offset: Floats
    log_levels: Floats
    weights: Floats
    means: Floats
    variances: Floats
    owners: np.ndarray
    fitted: Sequence[tuple[np.ndarray, FittedSource]] = ()

    @classmethod
    def of(cls, circuit: Circuit, rng: np.random.Generator) -> "NormalForm":
        """Raises NoExactForm unless the circuit has sources, or few modes and a density."""
        modes = circuit.modes
        if not circuit.is_gaussian:
            try:
                return cls._of_mixture(circuit.source_mixture())
            except NoExactForm:
                if modes > _MOST_JOINT_MODES:
                    raise
        factor = np.asarray(np.linalg.cholesky(circuit.covariance()), float)
        affine, ones = (factor, circuit.mean(), np.zeros(1)), np.ones((1, 1, modes))
        if circuit.is_gaussian:
            return cls(*affine, ones[0].T, 0 * ones, ones, np.arange(modes))
        whole = fitted_circuit(circuit, factor, rng)
        weights, means, variances = whole.components()
        fitted = [(np.arange(modes), whole)]
        return cls(*affine, weights[None], means, variances, np.zeros(modes, int), fitted)

    @classmethod
    def _of_mixture(cls, mixture: SourceMixture) -> "NormalForm":
        levels, linear_map = mixture.levels(0, _DEEPEST_LEVEL), mixture.linear_map.copy()
        count, parts, fitted = len(levels.log_probabilities), [], []
        each = list(zip(mixture.sources, mixture.source_modes, levels.phases, strict=True))
        for source, modes, phases in progress.track(each, "Reading the sources"):
            entries = np.array(modes)
            if isinstance(source, NormalMixtureSource):
                weights, means, variances = source.components(phases)
                parts.append((entries, weights, means[..., None], variances[..., None]))
                continue
            stand_in = fitted_source(
                source, len(modes), phases, levels.log_probabilities, len(each)
            )
            parts.append((entries, *stand_in.components()))
            fitted.append((entries, stand_in))
            if len(modes) == 2:
                linear_map[:, entries] = linear_map[:, entries] @ PAIR_AXES
        # Noise is one more source for each output that has any.
        noise = np.diag(mixture.noise)[:, mixture.noise > 0]
        ones = np.ones((count, 1, 1))
        for entry in linear_map.shape[1] + np.arange(noise.shape[1]):
            parts.append((np.array([entry]), np.ones(1), 0 * ones, ones))
        linear_map = np.hstack([linear_map, noise])

        most, size = max(len(part[1]) for part in parts), linear_map.shape[1]
        all_weights, owners = np.empty((len(parts), most)), np.empty(size, int)
        all_means, all_variances = np.empty((2, count, most, size))
        for index, (entries, weights, means, variances) in enumerate(parts):
            # A source with fewer components repeats them.
            repeated = np.arange(most) % len(weights)
            all_weights[index] = (weights / np.bincount(repeated))[repeated]
            all_means[..., entries] = means[:, repeated]
            all_variances[..., entries], owners[entries] = variances[:, repeated], index
        offset, log_levels = np.zeros(len(linear_map)), levels.log_probabilities
        return cls(
            linear_map, offset, log_levels, all_weights, all_means, all_variances, owners, fitted
        )

    @property
    def is_normal(self) -> bool:
        return self.means[..., 0].size == 1

    @cached_property
    def level_moments(self) -> tuple[Floats, Floats]:
        """The mean and variance of y at each level, shape (levels, entries)."""
        weights = self.weights[self.owners].T
        mean = (weights * self.means).sum(axis=1)
        return mean, (weights * (self.variances + self.means**2)).sum(axis=1) - mean**2

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The mean and variance of each entry of y."""
        (means, variances), shares = self.level_moments, np.exp(self.log_levels)
        return shares @ means, shares @ (variances + means**2) - (shares @ means) ** 2

    def importance(self, loadings: Floats) -> Floats:
        """Each source's greatest share of a sum's variance: on average, or at its widest."""
        parts = loadings**2 * np.array([self.moments[1], self.variances.max(axis=(0, 1))])[:, None]
        parts = (parts / parts.sum(axis=2, keepdims=True)).max(axis=(0, 1))
        varies = np.ptp(self.variances[0], axis=0) + np.ptp(self.means[0], axis=0) > 0
        return np.bincount(self.owners, parts * varies).astype(float)

    def given(self, states: States) -> tuple[Floats, Floats]:
        """The mean and variance of y in each state. A normal has one row, for all."""
        if self.is_normal:
            return self.means[0], self.variances[0]
        _, components, size = self.means.shape
        cells = states.components.take(self.owners, axis=0).astype(np.intp)
        cells *= size
        cells += states.levels * (components * size)
        cells += np.arange(size)[:, None]
        return self.means.take(cells).T, self.variances.take(cells).T

    def log_ratio(self, positions: Floats, levels: np.ndarray) -> Floats:
        """Of the true density of y to this mixture's, at each row's level."""
        total = np.zeros(len(positions))
        for entries, source in self.fitted:
            total += source.log_ratio(positions[:, entries], levels)
        return total

    def outcomes(self, positions: Floats) -> Floats:
        return positions @ self.linear_map.T + self.offset


def drawn_components(weights: Floats, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For `sizes[i]` states in a row from `weights[i]`, whose shape is (sources, components)."""
    uniform = rng.random((weights.shape[1], sizes.sum()), np.float32)
    components = np.zeros(uniform.shape, np.int8)
    for edges in weights.cumsum(axis=2).astype(np.float32).T[:-1]:
        components += (uniform >= (edges.repeat(sizes, axis=1) if len(sizes) > 1 else edges)).view(
            np.int8
        )
    return components
