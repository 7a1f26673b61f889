"""Exact homodyne samples of a joint state, at about the cost of one density each.

What one mode is measured in has no effect on the others' outcomes. So a shot may count the photons
of the later modes, draw a position from the pure state that this leaves, and forget the counts.
Every draw is then from a single wavefunction. The modes go two at a time.
"""

import numpy as np

from qpg_cli.families.custom import fock, hermite
from qpg_cli.families.custom.arrays import squared_modulus
from qpg_cli.optics import Complexes, Floats

_NEGLECTED = 1e-12  # of the probability, in photon numbers that are left out
_BLOCK_ROWS = 2048  # keeps a block's Hermite functions in the processor's cache


class JointDraws:
    def __init__(self, amplitudes: Complexes) -> None:
        amplitudes = fock.trimmed(amplitudes, _NEGLECTED)
        self._shape = amplitudes.shape
        if amplitudes.ndim <= 2:  # the first mode has one distribution for all shots
            self._first = hermite.quantile_table(hermite.density_series(amplitudes, np.ones(1)))
            self._matrix = _parts(amplitudes.reshape(len(amplitudes), -1).T)
            return
        matrix = amplitudes.reshape(self._shape[0] * self._shape[1], -1)
        weights = squared_modulus(matrix)
        self._first_pairs, later_pairs = (_occupied(weights.sum(axis)) for axis in (1, 0))
        self._later_pairs = later_pairs
        # Single precision changes an amplitude, and so the distribution, by 1e-7.
        self._matrix = _parts(matrix[np.ix_(self._first_pairs, later_pairs)].T).astype(np.float32)
        self._by_counts = _parts(np.moveaxis(amplitudes.reshape(*self._shape[:2], -1), -1, 0))
        self._weights = squared_modulus(amplitudes).sum(axis=0).reshape(self._shape[1], -1).T

    def positions(self, shots: int, rng: np.random.Generator) -> Floats:
        """Shape (shots, N)."""
        draw = self._of_one_or_two if len(self._shape) <= 2 else self._of_three_or_four
        return np.hstack(
            [draw(min(_BLOCK_ROWS, shots - at), rng) for at in range(0, shots, _BLOCK_ROWS)]
        ).T

    def _of_one_or_two(self, shots: int, rng: np.random.Generator) -> Floats:
        first = self._first(rng.random(shots))
        if len(self._shape) == 1:
            return first[None]
        given = self._matrix @ hermite.wavefunctions(self._shape[0], first)
        return np.array([first, _drawn(given, rng)])

    def _of_three_or_four(self, shots: int, rng: np.random.Generator) -> Floats:
        shape, weights = self._shape, self._weights.ravel()
        counts = rng.multinomial(shots, weights / weights.sum())
        later, second_count = np.divmod(np.repeat(np.arange(len(counts)), counts), shape[1])
        first = _drawn(np.moveaxis(self._by_counts[:, later, :, second_count], 0, -1), rng)
        of_first, given = hermite.wavefunctions(shape[0], first), np.empty((2, shape[1], shots))
        for each, start, count in zip(
            *np.unique(later, return_index=True, return_counts=True), strict=True
        ):
            rows = slice(start, start + count)
            given[..., rows] = self._by_counts[:, each].swapaxes(1, 2) @ of_first[:, rows]
        second = _drawn(given, rng)
        upper, lower = np.divmod(self._first_pairs, shape[1])
        of_second = hermite.wavefunctions(shape[1], second).astype(np.float32)
        rest = self._matrix @ (of_first.astype(np.float32)[upper] * of_second[lower])
        positions = np.array([first, second, *self._of_the_rest(rest, rng)])
        return positions[:, rng.permutation(shots)]  # they were in order of their counts

    def _of_the_rest(self, rest: Floats, rng: np.random.Generator) -> list[Floats]:
        """`rest` has shape (2, occupied photon numbers of the later modes, shots)."""
        levels, shots = self._shape[2], rest.shape[-1]
        third_counts, fourth_counts = np.divmod(
            self._later_pairs, np.prod(self._shape[3:], dtype=int)
        )
        given = np.zeros((2, levels, shots))
        if len(self._shape) == 3:
            given[:, third_counts] = rest
            return [_drawn(given, rng)]
        adding = (np.arange(self._shape[3])[:, None] == fourth_counts).astype(np.float32)
        below = (adding @ np.einsum("pks,pks->ks", rest, rest)).cumsum(axis=0, dtype=float)
        count = np.count_nonzero(below < below[-1] * (1 - rng.random(shots)), axis=0)
        places = np.full(self._shape[2:], -1)
        places[third_counts, fourth_counts] = np.arange(len(third_counts))
        own = places[:, count]
        third = _drawn(
            rest.reshape(2, -1).take(own * shots + np.arange(shots), axis=1) * (own >= 0), rng
        )
        rest *= hermite.wavefunctions(levels, third).astype(np.float32)[third_counts]
        return [third, _drawn(adding @ rest, rng)]


def _parts(values: Complexes) -> Floats:
    return np.array([values.real, values.imag], order="C")


def _occupied(probabilities: Floats) -> np.ndarray:
    """The indices that hold all but a negligible part."""
    order = np.argsort(probabilities)
    return np.sort(order[probabilities[order].cumsum() > _NEGLECTED])


def _drawn(amplitudes: Floats, rng: np.random.Generator) -> Floats:
    """A position for each shot, from amplitudes of shape (real and imaginary, levels, shots)."""
    levels = amplitudes.shape[1]
    at_nodes = hermite.at_nodes(levels) @ np.ascontiguousarray(amplitudes, float)
    series = hermite.quadrature(2 * levels - 1)[1] @ np.einsum("pns,pns->ns", at_nodes, at_nodes)
    return hermite.quantiles(series, rng.random(int(amplitudes.shape[-1])))
