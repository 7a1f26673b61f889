"""Whether a fitted circuit has the rows' distribution. Exact correlations say nothing of that."""

from typing import NamedTuple

import numpy as np

from qpg_cli.families.driven.sources import DrivenSources
from qpg_cli.optics import Floats

NO_MISFIT = "no misfit found"
_SHOTS = 4000
# A gap between distribution functions counts when it is this much more than chance, at this level.
_MATERIAL_GAP, _FALSE_ALARMS = 0.05, 0.01
_MATERIAL_LOSS = 0.02  # nats a row


class Verdict(NamedTuple):
    """`largest_gap` is Kolmogorov's distance, over the sources and the rows' radius."""

    distribution: str
    largest_gap: float


def verdict(sources: DrivenSources, rows: Floats, gains: Floats) -> Verdict:
    """`rows` are the sources at unit variance, and `gains` each row's over a normal."""
    drawn = sources.draw(_SHOTS, np.random.default_rng(0))
    drawn = (drawn - sources.means) / np.sqrt(sources.variances)
    ours, theirs = (np.sort(np.vstack([x.T, (x**2).sum(axis=1)])) for x in (drawn, rows))
    ranks = np.array(list(map(np.searchsorted, ours, theirs))) / _SHOTS
    gap = float(np.abs(ranks - (np.arange(len(rows)) + 0.5) / len(rows)).max())
    chance = np.sqrt(np.log(2 * len(ours) / _FALSE_ALARMS) / 2 * (1 / len(rows) + 1 / _SHOTS))
    # One absurd row would hide any loss behind its own standard error.
    if gains.mean() + 2 * gains.clip(-10, 10).std() / np.sqrt(len(gains)) < -_MATERIAL_LOSS:
        return Verdict("worse than a normal", gap)
    return Verdict("misses the data's shape" if gap > chance + _MATERIAL_GAP else NO_MISFIT, gap)
