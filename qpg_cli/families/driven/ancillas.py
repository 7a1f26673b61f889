"""The law of the drive: the ancillas' photon numbers. Given them, sources are independent."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.gates import Column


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


def log_probabilities(ratios: Floats, levels: np.ndarray) -> Floats:
    """log P(n) = Σ log[(1 − q)·qⁿ] for each level."""
    return levels @ np.log(np.maximum(ratios, 1e-300)) + np.log1p(-ratios).sum()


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

    def levels(self, shallow: float, deep: float) -> np.ndarray:
        return photon_numbers(self.ratios, shallow, deep)

    def log_probabilities(self, levels: np.ndarray) -> Floats:
        return log_probabilities(self.ratios, levels)

    def draw(self, shots: int, rng: np.random.Generator) -> list[np.ndarray]:
        return [rng.geometric(1 - ratio, shots) - 1 for ratio in self.ratios]

    def mean_rotation(self, angles: Floats) -> Complexes:
        """The mean of exp(i·Σ_k angles[k]·n_k)."""
        return self.mean_rotation_of(angles, lambda own: own)

    def mean_rotation_of(self, angles: Floats, combine: Callable[[Floats], Floats]) -> Complexes:
        each = zip(self.ratios, map(combine, angles), strict=True)
        return np.prod([(1 - q) / (1 - q * np.exp(1j * own)) for q, own in each], axis=0)

    def columns(self) -> Iterator[Column]:
        for index, couplings in enumerate(self.cross_kerr):
            layer, own = f"ancilla {index + 1}", len(couplings) + 2 * index
            yield Column(layer, "squeeze2", np.array([[own, own + 1]]), self.squeezing[[index]])
            if len(coupled := np.flatnonzero(couplings)):
                modes = np.column_stack([coupled, np.full(len(coupled), own)])
                yield Column(layer, "cross_kerr", modes, couplings[coupled])
