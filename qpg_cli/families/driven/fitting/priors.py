"""Where the search starts, and how firmly it is held there.

The priors weigh the same however many rows there are, so they rule a short sample and fade in a
long one. They tighten with the number of modes, since each row must then serve more parameters.
Phases count in units of the phase that doubles a source's variance.
"""

from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats


class Law(NamedTuple):
    """A drive's levels at the start. The search moves them, and keeps their probabilities."""

    probabilities: tuple[float, ...]
    levels: tuple[float, ...]


# Two shared drives for everyday volatility, each leaning to a group of sources, one for rare and
# violent days, and each source's own jumps. Each has a daily stock return's long right tail.
EVERYDAY = Law((0.36, 0.34, 0.19, 0.08, 0.024, 0.006), (0, 0.45, 1, 1.8, 3, 5))
CRISIS = Law((0.96, 0.03, 0.008, 0.002), (0, 2, 5, 12))
OWN = Law((0.45, 0.36, 0.15, 0.035, 0.005), (0, 0.7, 1.7, 4, 10))
SHARED = (EVERYDAY, EVERYDAY, CRISIS)
LEAN = 0.9
CALM_PHASE = 0.6
# In units of that phase squared: a Kerr gate of this strength makes tails like the own drive's.
KAPPA = 0.32


class Setting(NamedTuple):
    """Precisions of the departure that all sources share, of a source's own, and of the market's.

    The last two are multiplied by √N. `curvature` is roughly a row's, and only scales the steps.
    """

    shared: float
    own: float
    market: float
    curvature: float


# The market need not resemble one asset: it leans to losses, and owes its tail to volatility.
# The crisis drive is held firmly, so that calm years do not rule out a crisis.
SETTINGS = {
    "calm phase": Setting(1, 1.5, 0.15, 0.1),
    "first everyday gain": Setting(1, 1, 0.1, 0.1),
    "second everyday gain": Setting(1, 1, 0.1, 0.1),
    "crisis gain": Setting(10, 2, 0.3, 0.03),
    "own gain, or κ": Setting(1, 1, 0.1, 0.1),
    "skew": Setting(100, 50, 2, 0.3),
}
_LEVEL_PRECISION, _LEVEL_CURVATURE, _TURN_CURVATURE = 9.0, 0.03, 0.5
# Turns of the rotation follow Student's t, which keeps most near zero and lets a few go far. Their
# variance falls as 1/N², but close kin, such as two banks, may mix more freely.
_TURN_DEGREES, _TURN_VARIANCE, _KINSHIP = 0.5, 0.1, 0.75
# Among more assets than this, much of an apparent kinship is chance.
_FEW_MODES = 50
# A turn takes the market out of its own source, so those are nearly normal, with variance ∝ 1/N³.
_MARKET_DEGREES, _MARKET_VARIANCE = 30.0, 15.0


class Parameters(NamedTuple):
    """Departures from the start, or anything else with one entry a parameter.

    The `SETTINGS` depart by a part that all sources share plus each one's own; all but the skew
    do so in their logarithms, as do the `gaps` between each drive's levels. The rotation departs
    by a turn for each pair of sources.
    """

    shared: Floats
    own: Floats
    gaps: Floats
    turns: Floats

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def like(self, flat: Floats) -> "Parameters":
        parts = np.split(flat, np.cumsum([part.size for part in self])[:-1])
        return Parameters(*(new.reshape(old.shape) for new, old in zip(parts, self, strict=True)))


class Prior:
    """For sources that start as the columns of `unmixing`, the market first."""

    def __init__(self, unmixing: Floats) -> None:
        modes, (shared, own, market, _) = len(unmixing), np.array(list(SETTINGS.values())).T
        each = np.sqrt(modes) * np.column_stack([market] + [own] * (modes - 1))
        first, second = np.triu_indices(modes, 1)
        directions = unmixing / np.linalg.norm(unmixing, axis=0)
        kinship = (directions.T @ directions)[first, second] * min(1, _FEW_MODES / modes) ** (1 / 3)
        turns = 1 / (_TURN_VARIANCE / modes**2 + (_KINSHIP * kinship) ** 2)
        turns[first == 0] = modes**3 / _MARKET_VARIANCE
        gaps = np.full(sum(len(law.levels) - 1 for law in (*SHARED, OWN)), _LEVEL_PRECISION)
        self.precision = Parameters(shared[:, None], each, gaps, turns)
        self._degrees = np.where(first == 0, _MARKET_DEGREES, _TURN_DEGREES)

    def penalty(self, point: Parameters) -> tuple[float, Parameters]:
        """Minus the log density, up to a constant, and its gradient. All but turns are normal."""
        slope = Parameters(*(p * x for p, x in zip(self.precision, point, strict=True)))
        *squares, turned = (s * x for s, x in zip(slope, point, strict=True))
        degrees = self._degrees
        total = sum(part.sum() for part in squares) + (degrees + 1) @ np.log1p(turned / degrees)
        return total / 2, slope._replace(turns=slope.turns * (degrees + 1) / (degrees + turned))

    def step_units(self, rows: int) -> Floats:
        """So that the optimiser's steps are all of one size."""
        root = np.sqrt(self.precision.own.shape[1])
        settings = np.array([[setting.curvature] for setting in SETTINGS.values()])
        curvatures = (settings * root, settings / 2, _LEVEL_CURVATURE * root, _TURN_CURVATURE)
        both = zip(curvatures, self.precision, strict=True)
        return Parameters(*((own + prior / rows) ** -0.5 for own, prior in both)).flat()
