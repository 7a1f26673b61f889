"""Whether a fitted circuit has the rows' distribution. Exact correlations say nothing of that."""

from typing import NamedTuple

import numpy as np

from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.optics import Floats

NO_MISFIT = "no misfit found"
_SHOTS = 4000
# A gap between distribution functions counts when it is this much more than chance, at this level.
_MATERIAL_GAP, _FALSE_ALARMS = 0.05, 0.01
# Radii that differ by this share count as equal: among many assets, the radius is very sharp.
_SLACK = 0.05
# In nats a row, beyond the nat an asset that the priors' tails may cost a short normal sample.
_MATERIAL_LOSS = 0.02


class Verdict(NamedTuple):
    """`largest_gap` is Kolmogorov's distance, over the assets, the sources and their radius."""

    distribution: str
    largest_gap: float


def verdict(
    sources: DrivenSources, mixing: Floats, standard: Floats, rows: Floats, gain: float
) -> Verdict:
    """`rows` are the sources at unit variance behind the `standard` rows, which `mixing` makes.

    `gain` is their mean log-likelihood less a normal's.
    """
    drawn = sources.draw(_SHOTS, np.random.default_rng(0))
    drawn = (drawn - sources.means) / np.sqrt(sources.variances)
    ours, theirs = (
        np.sort(np.vstack([assets.T, own.T, np.linalg.norm(own, axis=1)]))
        for assets, own in ((drawn @ mixing.T, drawn), (standard, rows))
    )
    slack = np.zeros_like(theirs)
    slack[-1] = _SLACK * theirs[-1]
    low, high = (
        np.array(list(map(np.searchsorted, ours, edges))) / _SHOTS
        for edges in (theirs - slack, theirs + slack)
    )
    ranks = (np.arange(len(rows)) + 0.5) / len(rows)
    gap = float(np.abs(ranks - ranks.clip(low, high)).max())
    chance = np.sqrt(np.log(2 * len(ours) / _FALSE_ALARMS) / 2 * (1 / len(rows) + 1 / _SHOTS))
    if gain < -_MATERIAL_LOSS - sources.modes / len(rows):
        return Verdict("worse than a normal", gap)
    return Verdict("misses the data's shape" if gap > chance + _MATERIAL_GAP else NO_MISFIT, gap)
