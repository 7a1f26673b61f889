"""Which eigenvalues the sources can supply, and the least squeezing that supplies a target's.

With c = cos(Φ + arg z), the *alignment*, a pair supplies v ± |z|·c and a single mode v − |z|·c.
Eigenvalues are kept in mode order: a pair's larger one on its first mode.
"""

from copy import copy
from dataclasses import dataclass
from itertools import product

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.mesh import decompose
from qpg_cli.optics.sources import Layout, exact_response
from qpg_cli.optics.squeezed import SqueezedCircuit
from qpg_cli.training.problem import SINGULAR_EIGENVALUE, Problem

# A target that needs more is singular to working precision.
_SEARCHED_SQUEEZING = 7.0
_KERR_GRID_POINTS = 4096
_MOST_MODES_TO_SEARCH_WELL = 50
_PLACES, _SHIFTS = 7, 4  # all that there are, for up to seven modes


@dataclass(frozen=True, eq=False)
class Design:
    """A circuit in its eigenbasis: before loss, V = vectors·diag(eigenvalues)·vectorsᵀ."""

    squeezing: Floats
    alignment: Floats
    vectors: Floats

    def matrix(self, layout: Layout) -> Floats:
        """O. A pair's modes get the columns (v₊ ± v₋)/√2, unless its eigenvalues are equal."""
        matrix = self.vectors.copy()
        is_split = layout.is_pair & (self.alignment != 0) & (self.squeezing != 0)
        first, second = layout.first[is_split], layout.last[is_split]
        matrix[:, first] = (self.vectors[:, first] + self.vectors[:, second]) / np.sqrt(2)
        matrix[:, second] = (self.vectors[:, first] - self.vectors[:, second]) / np.sqrt(2)
        # A pair's modes are alike, so they need not cross on the way to the detectors.
        centre = np.arange(layout.modes) @ matrix**2
        crosses = centre[layout.first] > centre[layout.last]
        first, second = layout.first[crosses], layout.last[crosses]
        matrix[:, np.r_[first, second]] = matrix[:, np.r_[second, first]]
        return matrix

    def circuit(self, problem: Problem) -> SqueezedCircuit:
        layout = problem.layout
        angles, signs = decompose(self.matrix(layout), problem.lowest_angle)
        coherence = exact_response(layout, problem.kappa)(self.squeezing).coherence
        phases = source_phases(layout, self.alignment, coherence, signs)
        return problem.circuit(self.squeezing, phases, angles)


def source_phases(layout: Layout, alignment: Floats, coherence: Complexes, signs: Floats) -> Floats:
    """Each mode's phase, for sources so aligned and a mesh that needs these signs on its inputs."""
    summed = np.arccos(alignment) - np.angle(coherence)
    phases = np.where(signs < 0, np.pi, 0.0)
    phases[layout.first] += np.where(layout.is_pair, summed, summed / 2)
    return phases % (2 * np.pi)


def supplied(layout: Layout, variance: Floats, modulation: Floats) -> Floats:
    """The eigenvalues, in mode order, of sources with variance v and swing |z|·c."""
    eigenvalues = np.empty((*variance.shape[:-1], layout.modes))
    eigenvalues[..., layout.first] = variance + modulation
    eigenvalues[..., layout.last] = variance - modulation
    return eigenvalues


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` of the numbers below `count`, evenly from 0."""
    return sorted({round(place) for place in np.linspace(0, max(count - 1, 0), most)})


class Spectrum:
    """The lossless covariances that give the target, one for each variance s of their diagonal.

    With vacuum noise ν = (1−η)/η on a mode, that covariance is √(s+ν)·C·√(s+ν) − diag(ν).
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._layout = problem, problem.layout
        self._noise = (1 - problem.transmission) / problem.transmission
        self.is_uniform = bool(np.ptp(self._noise) == 0)
        self._values, self._vectors = np.linalg.eigh(problem.target)
        self.is_singular = bool(self._values[0] < SINGULAR_EIGENVALUE)
        self._response = exact_response(self._layout, problem.kappa)
        self._kerr_angles = self._layout.kerr_angles(problem.kappa)
        self._rank = self._rank_of_each_mode()
        self._kerr_singles = np.flatnonzero(~self._layout.is_pair & (self._kerr_angles != 0))
        if len(self._kerr_singles):
            lowest = problem.squeezing_bounds[0]
            self._grid = np.linspace(lowest, max(lowest, 3.0), _KERR_GRID_POINTS)
            moments = self._response(self._grid[:, None] + np.zeros(self._layout.sources))
            reach = np.abs(moments.coherence)
            self._narrowest = np.minimum.accumulate(moments.variance - reach).T
            self._widest = np.maximum.accumulate(moments.variance + reach).T

    def _rank_of_each_mode(self, lone: int | None = None, shifted: int = 0) -> np.ndarray:
        """Pair the largest eigenvalue with the smallest, and so on inwards.

        Kerr gates blur squeezing, so the weakest of them get the most demanding eigenvalues.
        The odd mode of a `pairs` circuit takes the eigenvalue of rank `lone`, or the middle one.
        The `shifted` largest are paired with middle ones instead, across a narrower gap.
        """
        layout, count = self._layout, self._layout.pairs
        by_kerr = np.argsort(np.abs(np.sin(self._kerr_angles)).round(14), kind="stable")
        pairs, singles = by_kerr[layout.is_pair[by_kerr]], by_kerr[~layout.is_pair[by_kerr]]
        rank = np.empty(layout.modes, int)
        unpaired = (count if lone is None else lone) + np.arange(len(singles))
        paired = np.delete(np.arange(layout.modes), unpaired)
        lower = paired[:count]
        rank[layout.last[pairs]] = np.r_[lower[::-1][:shifted], lower[: count - shifted]]
        rank[layout.first[pairs]] = paired[count:][::-1]
        rank[layout.first[singles]] = unpaired
        return rank

    def rearrangements(self, places: int = 2, shifts: int = 1) -> list["Spectrum"]:
        """This, and with the odd mode in other `places` and the pairs in other `shifts`.

        A lone squeezer is tied to no partner, so under tight bounds an extreme can suit it better.
        """
        layout, found = self._layout, {}
        others = _spread(layout.modes, places) if layout.pairs and layout.modes % 2 else []
        for lone, shifted in product([None, *others], _spread(layout.pairs, shifts)):
            arranged = copy(self)
            arranged._rank = self._rank_of_each_mode(lone, shifted)
            found[arranged._rank.tobytes()] = arranged
        return list(found.values())

    def _lossless(self, scale: float) -> Floats:
        width = np.sqrt(scale + self._noise)
        return self._problem.target * np.outer(width, width) - np.diag(self._noise)

    def eigenvalues(self, scales: Floats) -> Floats:
        """Shape (len(scales), N), in mode order."""
        if self.is_uniform:
            noise = self._noise[0]
            return np.outer(scales + noise, self._values[self._rank]) - noise
        return np.array([np.linalg.eigvalsh(self._lossless(s))[self._rank] for s in scales])

    def _wanted(self, eigenvalues: Floats) -> tuple[Floats, Floats]:
        """Each source's mean eigenvalue, and half the gap between its two."""
        larger, smaller = eigenvalues[..., self._layout.first], eigenvalues[..., self._layout.last]
        return (larger + smaller) / 2, (larger - smaller) / 2

    def _squeezing_for(self, mean: Floats) -> Floats:
        """The least r that can have this mean eigenvalue, or that comes nearest to it."""
        squeezing = np.where(
            self._layout.is_pair,
            np.arccosh(np.maximum(mean, 1)) / 2,
            np.abs(np.log(np.maximum(mean, 1e-300))) / 2,
        )
        for source in self._kerr_singles:
            narrowest = self._narrowest[source]
            wanted = np.maximum(mean[..., source], narrowest[-1])
            index = np.maximum(
                np.searchsorted(-narrowest, -wanted), np.searchsorted(self._widest[source], wanted)
            )
            squeezing[..., source] = self._grid.take(index, mode="clip")
        return np.maximum(squeezing, self._problem.squeezing_bounds[0])

    def nearest(self, eigenvalues: Floats, most_squeezing: float) -> tuple[Floats, Floats, Floats]:
        """The squeezing and alignment nearest to the eigenvalues, and what they supply."""
        mean, half_gap = self._wanted(eigenvalues)
        squeezing = np.minimum(self._squeezing_for(mean), most_squeezing)
        moments = self._response(squeezing)
        reach = np.abs(moments.coherence)
        modulation = np.where(self._layout.is_pair, half_gap, moments.variance - mean)
        modulation = np.clip(modulation, -reach, reach)
        alignment = np.divide(modulation, reach, out=np.ones_like(reach), where=reach > 0)
        return squeezing, alignment, supplied(self._layout, moments.variance, modulation)

    def design(self, scale: float, most_squeezing: float) -> Design:
        squeezing, alignment, _ = self.nearest(
            self.eigenvalues(np.array([scale]))[0], most_squeezing
        )
        vectors = self._vectors if self.is_uniform else np.linalg.eigh(self._lossless(scale))[1]
        return Design(squeezing, alignment, vectors[:, self._rank])

    def exact_design(self) -> Design | None:
        """The exact fit with equal variances and the least squeezing, whatever the upper bound."""
        if not self.is_uniform and self._layout.modes > _MOST_MODES_TO_SEARCH_WELL:
            return self._at_best_scale(points=17)  # unequal loss costs a diagonalisation a scale
        # Kerr gates narrow the gap that a pair can supply, so the usual pairing may not serve.
        arranged = self.rearrangements(_PLACES, _SHIFTS) if self._kerr_angles.any() else [self]
        found = (each._at_best_scale(points=129) for each in arranged)
        return min(filter(None, found), key=lambda it: it.squeezing.max().round(6), default=None)

    def _at_best_scale(self, points: int, rounds: int = 5) -> Design | None:
        modes = self._layout.modes
        low, high = -np.log(2 * modes), 2 * _SEARCHED_SQUEEZING
        for _ in range(rounds):
            scales = np.exp(logs := np.linspace(low, high, points))
            eigenvalues = self.eigenvalues(scales)
            squeezing, _, got = self.nearest(eigenvalues, _SEARCHED_SQUEEZING)
            miss = np.abs(got - eigenvalues).max(axis=1) / eigenvalues.max(axis=1)
            is_exact = miss < 1e-14
            # The range of exact scales may be narrow, so with none in sight, follow the miss.
            cost = np.where(is_exact, squeezing.max(axis=1), np.inf) if is_exact.any() else miss
            best = int(cost.argmin())
            low, high = logs[max(best - 1, 0)], logs[min(best + 1, points - 1)]
        return self.design(scales[best], _SEARCHED_SQUEEZING) if is_exact[best] else None
