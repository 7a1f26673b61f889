"""Second moments of the sources: squeezers, then phases, then Kerr gates.

The first 2·`pairs` modes are two-mode squeezed pairs, and each later mode has its own squeezer.
A source is described by a variance v(r) and a complex coherence z(r, κ):

    pair         ⟨y₁²⟩ = ⟨y₂²⟩ = v,   ⟨y₁y₂⟩ = Re[z·exp(i(φ₁+φ₂))]
    single mode  ⟨y²⟩ = v − Re[z·exp(2iφ)]
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.gates import Column, on_each_mode
from qpg_cli.optics.source_density import KerrSource


@dataclass(frozen=True)
class Layout:
    """Which modes belong to which source. Arrays with one entry a source list the pairs first."""

    modes: int
    pairs: int

    @property
    def sources(self) -> int:
        return self.modes - self.pairs

    @cached_property
    def is_pair(self) -> np.ndarray:
        return np.arange(self.sources) < self.pairs

    @cached_property
    def first(self) -> np.ndarray:
        """Each source's first mode."""
        index = np.arange(self.sources)
        return index + np.minimum(index, self.pairs)

    @cached_property
    def last(self) -> np.ndarray:
        """Each source's last mode: the same as its first for a single mode."""
        return self.first + self.is_pair

    def source_modes(self) -> list[tuple[int, ...]]:
        ends = zip(self.first.tolist(), self.last.tolist(), strict=True)
        return [tuple(range(first, last + 1)) for first, last in ends]

    def summed(self, per_mode: Floats) -> Floats:
        """φ₁+φ₂ for a pair and 2φ for a single mode: the phase that the coherence sees."""
        return per_mode[self.first] + per_mode[self.last]

    def on_modes(self, per_source: np.ndarray) -> np.ndarray:
        return np.repeat(per_source, 1 + self.is_pair)

    def kerr_angles(self, kappa: Floats) -> Floats:
        """κ₁+κ₂ for a pair and 4κ for a single mode: term m of the state gains exp(i·angle·m²)."""
        return self.summed(kappa) * np.where(self.is_pair, 1, 2)

    def covariance(self, variance: Floats, modulation: Floats) -> Floats:
        """The block-diagonal B, shape (N, N), from each source's v and Re[z·exp(iΦ)]."""
        blocks = np.zeros((self.modes, self.modes))
        blocks[self.first, self.last] = blocks[self.last, self.first] = modulation
        diagonal = np.where(self.is_pair, variance, variance - modulation)
        blocks[self.first, self.first] = blocks[self.last, self.last] = diagonal
        return blocks


class Response(NamedTuple):
    """Each source's v and z, and their derivatives in r."""

    variance: Floats
    coherence: Complexes
    variance_slope: Floats
    coherence_slope: Complexes


ResponseOfSqueezing = Callable[[Floats], Response]


def exact_response(layout: Layout, kappa: Floats, efficiency: float = 1.0) -> ResponseOfSqueezing:
    """The closed form at any κ, for squeezing of shape (…, sources).

    v = cosh 2r and z = sinh 2r·e^{iα} / (1 + sinh²r·(1 − e^{2iα}))^p, with α the Kerr angle, p = 2
    for a pair and p = 3/2 for a single mode. An `efficiency` η between squeezer and Kerr gate
    scales v − 1 and z by η, and replaces each mode's factor u of e^{2iα} by 1 + η·(u − 1).

    >>> moments = exact_response(Layout(2, 1), np.zeros(2))(np.array([1.0]))
    >>> (moments.coherence.real / moments.variance).round(2)
    array([0.96])
    """
    angles = layout.kerr_angles(kappa)
    first, last = (
        efficiency * np.expm1(1j * np.where(layout.is_pair, 2, 4) * kappa[mode])
        for mode in (layout.first, layout.last)
    )
    turn, shear = efficiency * np.exp(1j * angles), -(first + last + first * last)
    power = np.where(layout.is_pair, 2.0, 1.5)
    has_kerr = bool(kappa.any())

    def response(squeezing: Floats) -> Response:
        cosh, sinh = np.cosh(2 * squeezing), np.sinh(2 * squeezing)
        variance, variance_slope = efficiency * cosh + (1 - efficiency), 2 * efficiency * sinh
        if not has_kerr:
            return Response(variance, sinh * turn, variance_slope, 2 * cosh * turn)
        dephasing = 1 + np.sinh(squeezing) ** 2 * shear
        factor = turn / dephasing**power
        slope = factor * (2 * cosh - power * sinh**2 * shear / dephasing)
        return Response(variance, sinh * factor, variance_slope, slope)

    return response


@dataclass(frozen=True, eq=False)
class Sources:
    """`squeezing` has one entry a source, so it is shorter than the rest by the number of pairs.

    `efficiency` is the transmission between each squeezer and the next gate.
    """

    squeezing: Floats
    phases: Floats
    kappa: Floats
    efficiency: float = 1.0

    def __post_init__(self) -> None:
        modes = len(self.phases)
        if np.shape(self.kappa) != (modes,) or not modes / 2 <= len(self.squeezing) <= modes:
            raise ValueError(f"{modes} modes need a kappa each, and a squeezer each or a pair")

    @cached_property
    def layout(self) -> Layout:
        return Layout(len(self.phases), len(self.phases) - len(self.squeezing))

    def columns(self) -> Iterator[Column]:
        modes, pairs = np.arange(self.layout.modes), self.layout.pairs
        if pairs:
            paired = modes[: 2 * pairs].reshape(-1, 2)
            yield Column("squeezers", "squeeze2", paired, self.squeezing[:pairs])
        if 2 * pairs < len(modes):
            yield Column("squeezers", "squeeze", modes[2 * pairs :, None], self.squeezing[pairs:])
        yield from on_each_mode("source loss", "loss", np.full(len(modes), self.efficiency), idle=1)
        yield from on_each_mode("phases", "phase", self.phases)
        yield from on_each_mode("kerr", "kerr", self.kappa, idle=0)

    @property  # not cached, because a circuit must pickle
    def response(self) -> ResponseOfSqueezing:
        return exact_response(self.layout, self.kappa, self.efficiency)

    def variances(self) -> Floats:
        """Each mode's mean variance over x and p, which is 1 + 2⟨n⟩."""
        return self.layout.on_modes(self.response(self.squeezing).variance)

    def covariance(
        self, response: ResponseOfSqueezing | None = None, rotation: Complexes | float = 1.0
    ) -> Floats:
        """B, shape (N, N). `rotation` is each source's mean of exp(iΦ) for a random phase Φ."""
        moments = (response or self.response)(self.squeezing)
        coherence = moments.coherence * np.exp(1j * self.layout.summed(self.phases)) * rotation
        return self.layout.covariance(moments.variance, coherence.real)

    def densities(self) -> list[KerrSource]:
        angles = self.layout.kerr_angles(self.kappa)
        return list(map(KerrSource, self.layout.is_pair.tolist(), self.squeezing, angles))
