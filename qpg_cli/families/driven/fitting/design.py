"""From the search's parameters to sources, within what the laboratory allows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from qpg_cli.families.driven.fitting import priors
from qpg_cli.families.driven.fitting.likelihood import Slopes
from qpg_cli.families.driven.fitting.priors import Law, Parameters
from qpg_cli.families.driven.kerr_sources import KerrSources
from qpg_cli.families.driven.modulated_sources import ModulatedSources
from qpg_cli.families.driven.modulators import Modulator, SharedDrives
from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.optics import Floats

_LAWS = (*priors.SHARED, priors.OWN)
_ENDS = np.cumsum([len(law.levels) - 1 for law in _LAWS])
_TAIL, _SKEW = 4, 5  # rows of `priors.SETTINGS`
_FARTHEST_DEPARTURE = 10.0
# A weakly squeezed source never doubles its variance, and a quarter turn must hold many units.
_LARGEST_UNIT = 0.15
# Single-precision tables leave differences over this step about three digits.
_STEP = 2e-3


@dataclass(frozen=True, eq=False)
class Design:
    """What the search may not change. With no `kappa`, own drives stand in for Kerr gates."""

    squeezing: float
    efficiency: Floats
    kappa: Floats | Literal["learn"] | None
    has_displacements: bool

    @cached_property
    def widths(self) -> Floats:
        """The deviations of x and of p, shape (2, N)."""
        variances = np.exp([[-2 * self.squeezing], [2 * self.squeezing]])
        return np.sqrt(self.efficiency * variances + 1 - self.efficiency)

    @cached_property
    def unit(self) -> Floats:
        """The phase that doubles each source's variance."""
        return np.minimum(self.widths[0] / self.widths[1], _LARGEST_UNIT)


@dataclass(frozen=True, eq=False)
class Settings:
    """`groups` run from −1 to 1, one a source: which everyday drive it starts nearer to."""

    design: Design
    groups: Floats

    def sources(self, point: Parameters) -> DrivenSources:
        design, lean = self.design, priors.LEAN * self.groups
        *logs, skew = (point.shared + point.own).clip(-_FARTHEST_DEPARTURE, _FARTHEST_DEPARTURE)
        phases, first, second, crisis, tail = design.unit * np.exp(logs)
        gains = (first * (1 + lean), second * (1 - lean), crisis, tail)
        *shared, own = map(_modulator, _LAWS, np.split(point.gaps, _ENDS[:-1]), gains)
        common = (
            np.full(len(phases), design.squeezing),
            design.widths[1] * np.tanh(skew) * design.has_displacements,
            priors.CALM_PHASE * phases,
            SharedDrives(tuple(shared)),
        )
        if design.kappa is None:
            return ModulatedSources(*common, own, design.efficiency)
        is_learnt = isinstance(design.kappa, str)
        kappa = priors.KAPPA * design.unit * tail if is_learnt else design.kappa
        return KerrSources(*common, np.asarray(kappa, float))

    def gradient(self, point: Parameters, sources: DrivenSources, slopes: Slopes) -> Parameters:
        """In all but the turns.

        Shared phases go by the chain rule. The other settings change one source each, so a single
        finite difference serves all the sources.
        """
        assert isinstance(sources.shared, SharedDrives)
        by_own, by_gaps = np.zeros_like(point.own), np.zeros_like(point.gaps)
        by_own[0] = slopes.by_phases.sum(axis=1) * sources.phases
        by_phases = slopes.by_phases.reshape(-1, *sources.shared.shape)
        for axis, modulator in enumerate(sources.shared.modulators, 1):
            by_level = by_phases.sum(axis=tuple({*range(1, by_phases.ndim)} - {axis}))
            by_own[axis] = (by_level * modulator.phases).sum(axis=1)
            above = (modulator.gains @ by_level)[:0:-1].cumsum()[::-1]
            end = _ENDS[axis - 1]
            by_gaps[end - len(above) : end] = above * np.diff(modulator.levels)

        def slope(part: str, index: int) -> Floats:
            moved = getattr(point, part).copy()
            moved[index] += _STEP
            return slopes.change(self.sources(point._replace(**{part: moved}))) / _STEP

        if self.design.has_displacements:
            by_own[_SKEW] = slope("own", _SKEW)
        if self.design.kappa is None:
            by_gaps[_ENDS[-2] :] = [slope("gaps", gap).sum() for gap in range(*_ENDS[-2:])]
        if not isinstance(self.design.kappa, np.ndarray):
            by_own[_TAIL] = slope("own", _TAIL)
        return Parameters(by_own.sum(axis=1, keepdims=True), by_own, by_gaps, point.turns)


def _modulator(law: Law, log_gaps: Floats, gains: Floats) -> Modulator:
    gaps = np.diff(law.levels) * np.exp(log_gaps.clip(max=_FARTHEST_DEPARTURE))
    return Modulator(np.append(0, gaps.cumsum()), np.array(law.probabilities), gains)
