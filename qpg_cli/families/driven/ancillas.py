"""Thermal ancillas as the shared drive. Runs stored in format 1 hold these."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.circuit import Drive
from qpg_cli.optics.gates import Column
from qpg_cli.optics.mixture import Levels


def photon_numbers(ratios: Floats, shallow: float, deep: float) -> np.ndarray:
    """Every level n, shape (levels, ancillas), with `shallow` ≤ log P(0) − log P(n) < `deep`.

    >>> photon_numbers(np.exp([-1, -2]), 0, 2.5).tolist()
    [[0, 0], [0, 1], [1, 0], [2, 0]]
    """
    levels, depth = np.zeros((1, 0), int), np.zeros(1)
    for ratio in ratios:
        cost = -np.log(ratio) if ratio else 2 * deep
        counts = np.ceil((deep - depth) / cost).astype(int)
        photons = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        levels = np.column_stack([np.repeat(levels, counts, axis=0), photons])
        depth = np.repeat(depth, counts) + cost * photons
    return levels[depth >= shallow]


@dataclass(frozen=True, eq=False)
class Ancillas:
    """Halves of squeezed pairs, never measured. Each photon of ancilla k adds χ_kj to phase φ_j.

    Their photon numbers are thermal: P(n) = (1 − q)·qⁿ. `cross_kerr` has a row an ancilla.
    """

    squeezing: Floats
    cross_kerr: Floats

    @property
    def ratios(self) -> Floats:
        return np.tanh(self.squeezing) ** 2

    @property
    def drives(self) -> dict[str, Drive]:
        return {}

    def levels(self, shallow: float, deep: float) -> Levels:
        photons, ratios = photon_numbers(self.ratios, shallow, deep), self.ratios
        logs = photons @ np.log(np.maximum(ratios, 1e-300)) + np.log1p(-ratios).sum()
        return Levels((photons @ self.cross_kerr).T, logs)

    def draw(self, shots: int, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
        """Phases of shape (N, levels), and the level of each shot."""
        photons = [rng.geometric(1 - ratio, shots) - 1 for ratio in self.ratios]
        extent = [column.max() + 1 for column in photons]
        distinct, level = np.unique(np.ravel_multi_index(photons, extent), return_inverse=True)
        return self.cross_kerr.T @ np.array(np.unravel_index(distinct, extent)), level

    def mean_rotation(self, order: int) -> Complexes:
        """The mean of exp(i·order·θ), for the phase θ that each mode is given."""
        ratios = self.ratios[:, None]
        return np.prod((1 - ratios) / (1 - ratios * np.exp(1j * order * self.cross_kerr)), axis=0)

    def columns(self) -> Iterator[Column]:
        for index, couplings in enumerate(self.cross_kerr):
            layer, own = f"ancilla {index + 1}", len(couplings) + 2 * index
            yield Column(layer, "squeeze2", np.array([[own, own + 1]]), self.squeezing[[index]])
            if len(coupled := np.flatnonzero(couplings)):
                modes = np.column_stack([coupled, np.full(len(coupled), own)])
                yield Column(layer, "cross_kerr", modes, couplings[coupled])
