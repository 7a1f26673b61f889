"""The probability density of a circuit's homodyne outcomes.

    p(x) = |det A|⁻¹ Σ_n P(n) Π_j p_j((A⁻¹x)_j | n)

A is the circuit's linear map, j runs over its sources and n over its ancillas' photon numbers.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from qpg_cli.errors import QpgError
from qpg_cli.optics import Floats
from qpg_cli.optics.ancillas import depth_holding, log_probabilities, phases_given, photon_numbers
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.source_density import TRUSTED_DENSITY, KerrSource

# Levels n are added in shells, by how many nats less likely they are than n = 0.
_SHELLS = (0, 12, 18, 24, 32, 42, 54)
_NEGLIGIBLE = math.log(1e-6)
_BLOCK_VALUES = 2**22
# An outlier's levels are ranked with tables over the phase, then summed exactly in that order.
_RANKED_VALUES, _PHASE_STEPS = 2**23, 128
_BATCH, _MOST_BATCHES = 512, 32

Tracker = Callable[[Sequence[Any], str], Iterable[Any]]


class NoExactForm(QpgError):
    """The circuit's density cannot be written down."""


def log_density(
    circuit: Circuit, outcomes: Floats, track: Tracker = lambda items, _: items
) -> Floats:
    """log p(x) for each row x of `outcomes`, shape (rows, N). `track` shows progress."""
    if circuit.is_gaussian:
        return _normal(circuit.covariance(), outcomes)
    if circuit.is_lossy:
        raise NoExactForm(
            "Loss after Kerr gates adds noise that couples the sources, so the density is an "
            "integral over all modes with no exact form. Its samples are still exact."
        )
    positions = np.asarray(np.linalg.solve(circuit.linear_map, outcomes.T), float)
    mixture = _Mixture(circuit)
    if circuit.ancillas:
        logs, unsettled = mixture.by_shells(positions, track)
        for row in track(unsettled.tolist(), "Scoring far outliers") if len(unsettled) else ():
            logs[row] = mixture.by_rank(positions[:, [row]])
    else:
        logs = mixture.joint(positions, np.zeros((1, 0), int))[0]
    return logs - np.linalg.slogdet(circuit.linear_map)[1]


def _normal(covariance: Floats, outcomes: Floats) -> Floats:
    root = np.linalg.cholesky(covariance)
    distance = (np.linalg.solve(root, outcomes.T) ** 2).sum(axis=0)
    return -(distance + len(root) * np.log(2 * np.pi)) / 2 - np.log(root.diagonal()).sum()


def _log_sum(logs: Floats) -> Floats:
    top = logs.max(axis=0)
    return top + np.log(np.exp(np.maximum(logs - top, -60)).sum(axis=0))


class _Mixture:
    """Sums over the levels n, for source positions of shape (N, rows)."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit, layout = circuit, circuit.layout
        self._ratios = np.array([ancilla.ratio for ancilla in circuit.ancillas])
        settings = (layout.is_pair, circuit.squeezing, layout.kerr_angles(circuit.kappa))
        self._sources = [
            (KerrSource(*setting), list(modes))
            for modes, *setting in zip(layout.source_modes(), *settings, strict=True)
        ]

    def joint(self, positions: Floats, levels: np.ndarray) -> Floats:
        """log P(n) + Σ_j log p_j, shape (levels, rows), at any distance."""
        driven = zip(self._sources, phases_given(self._circuit, levels), strict=True)
        logs = sum(source.log_density(positions[modes], at) for (source, modes), at in driven)
        return logs + log_probabilities(self._ratios, levels)[:, None]

    def by_shells(self, positions: Floats, track: Tracker) -> tuple[Floats, np.ndarray]:
        """Each row's log sum, and the rows that lie too far out for it to be right."""
        total, doubtful = np.full((2, positions.shape[1]), -np.inf)
        rows = np.arange(len(total))
        for shallow, deep in track(list(pairwise(_SHELLS)), "Summing the likelihood"):
            levels = photon_numbers(self._ratios, shallow, deep)
            if not (len(levels) and len(rows)):
                continue
            blocks = np.array_split(rows, -(-len(rows) * max(len(levels), 1024) // _BLOCK_VALUES))
            shell, noise = np.hstack([self._near(positions[:, block], levels) for block in blocks])
            total[rows] = np.logaddexp(total[rows], shell)
            doubtful[rows] = np.logaddexp(doubtful[rows], noise)
            rows = rows[shell > total[rows] + _NEGLIGIBLE]
        return total, np.union1d(rows, np.flatnonzero(doubtful > total + _NEGLIGIBLE))

    def _near(self, positions: Floats, levels: np.ndarray) -> Floats:
        """The log sum over these levels, and over those of them where a Fock sum is only noise."""
        joint = log_probabilities(self._ratios, levels)[:, None] + np.zeros(positions.shape[1])
        least = np.ones_like(joint)
        driven = zip(self._sources, phases_given(self._circuit, levels), strict=True)
        for (source, modes), phases in driven:
            density = source.near_density(positions[modes], phases)
            np.minimum(least, density, out=least)
            joint += np.log(density, out=density)
        return np.array([_log_sum(joint), _log_sum(joint - 1e3 * (least > TRUSTED_DENSITY))])

    def by_rank(self, position: Floats) -> float:
        """One row's log sum. An outlier is made by rare levels that turn its sources its way."""
        grid = np.linspace(0, 2 * np.pi, _PHASE_STEPS + 1)
        tables = [
            source.log_density(position[modes], grid)[:, 0] for source, modes in self._sources
        ]
        ceiling = sum(table.max() for table in tables)
        deepest = depth_holding(self._ratios, _RANKED_VALUES / (len(tables) + 8))
        depth = min(_SHELLS[-1], deepest)
        while True:
            levels = photon_numbers(self._ratios, 0, depth)
            rough = log_probabilities(self._ratios, levels)
            for table, phases in zip(tables, phases_given(self._circuit, levels), strict=True):
                rough += np.interp(phases % (2 * np.pi), grid, table)
            # Deeper levels are too rare to matter even if each source is turned the best way.
            enough = min(ceiling - rough.max() - 2 * _NEGLIGIBLE, deepest)
            if depth >= enough:
                break
            depth = min(2 * depth, enough)
        total, order = -np.inf, np.argsort(-rough)[: _BATCH * _MOST_BATCHES]
        for start in range(0, len(order), _BATCH):
            batch = _log_sum(self.joint(position, levels[order[start : start + _BATCH]]))[0]
            total = np.logaddexp(total, batch)
            if batch < total + _NEGLIGIBLE:
                break
        return total
