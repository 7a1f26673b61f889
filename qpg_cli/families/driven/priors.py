"""Where the search starts, and how firmly it is held there.

The priors weigh the same however many rows there are, so they rule a short sample and fade in a
long one. They tighten with the number of modes, since each row must then serve more parameters.
"""

from typing import NamedTuple

import numpy as np

from qpg_cli.optics import Floats

# The ancillas' q: two for everyday volatility, each leaning to a group of sources, and one for
# rare, violent days.
RATIOS = (0.5, 0.5, 0.03)
_LEAN = 0.9
# Student's t with these degrees keeps most turns near zero and lets a few go far.
_TURN_DEGREES, _MARKET_DEGREES = 0.5, 30.0


class Parameters(NamedTuple):
    """Departures from the start, or anything else with one entry a parameter.

    Settings (φ, κ and each χ) depart by a logarithm that all modes share plus each mode's own,
    each q by its logit, and the rotation by a turn for each pair of sources.
    """

    shared: Floats
    own: Floats
    ratios: Floats
    turns: Floats

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])

    def like(self, flat: Floats) -> "Parameters":
        parts = np.split(flat, np.cumsum([part.size for part in self])[:-1])
        return Parameters(*(new.reshape(old.shape) for new, old in zip(parts, self, strict=True)))


def starting_settings(squeezing: float, groups: Floats) -> Floats:
    """Like a daily return. `groups` run from −1 to 1, one a source."""
    unit = min(np.exp(-2 * squeezing), 0.2)  # the phase that doubles a source's variance
    settings = np.outer([1, 0.32 * unit, 0.5, 0.5, 3], np.full(len(groups), unit))
    settings[2:4] *= 1 + np.outer([_LEAN, -_LEAN], groups)
    return settings


class Prior:
    """For sources that start as the columns of `unmixing`, the market first."""

    def __init__(self, unmixing: Floats) -> None:
        modes = len(unmixing)
        own = np.outer([1, 0.4, 0.4, 0.4, 0.4], np.full(modes, np.sqrt(modes)))
        own[:, 0] /= 10  # the market need not resemble one asset
        first, second = np.triu_indices(modes, 1)
        # Sources whose assets are close kin, such as two banks, may mix more freely.
        directions = unmixing / np.linalg.norm(unmixing, axis=0)
        kinship = (directions.T @ directions)[first, second]
        turns = 1 / (0.2 / modes**2 + (0.75 * kinship) ** 2)
        turns[first == 0] = 0.1 * modes**3
        self.precision = Parameters(np.ones((len(own), 1)), own, np.full(len(RATIOS), 4.0), turns)
        self._degrees = np.where(first == 0, _MARKET_DEGREES, _TURN_DEGREES)

    def penalty(self, point: Parameters) -> tuple[float, Parameters]:
        """Minus the log density, up to a constant, and its gradient. All but turns are normal."""
        slope = Parameters(*(p * x for p, x in zip(self.precision, point, strict=True)))
        *squares, turned = (s * x for s, x in zip(slope, point, strict=True))
        degrees = self._degrees
        total = sum(part.sum() for part in squares) + (degrees + 1) @ np.log1p(turned / degrees)
        return total / 2, slope._replace(turns=slope.turns * (degrees + 1) / (degrees + turned))
