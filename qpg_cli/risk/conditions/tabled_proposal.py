"""Which states to try for one linear constraint, from a table and so with nothing to learn.

A cell is a level of the drive and a component for each of the sources that matter most. With the
other sources as one normal, the chance of the event in each cell has a closed form.
"""

import math

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.risk.conditions.normal_form import NormalForm, States, drawn_components
from qpg_cli.risk.conditions.truncated_normal import log_masses, log_normal_density

_MOST_CELLS = 2**14
# This share of the trials takes the other sources to be so many times as variable, for when one
# of them jumps.
_GUARD_SHARE, _GUARD_VARIANCE = 0.1, 8.0


class TabledProposal:
    def __init__(
        self, form: NormalForm, loadings: Floats, lower: float, upper: float, ranked: np.ndarray
    ) -> None:
        """For `loadings`·y from `lower` to `upper`. Each source has one mode."""
        levels, normals, _ = form.means.shape
        count = int(math.log(max(_MOST_CELLS / levels, 1), max(normals, 2)))
        self._form, self._tabled = form, ranked[:count]
        others = loadings.copy()
        others[self._tabled] = 0
        level_means, level_variances = form.level_moments
        log_own, mean = form.log_levels[:, None], (level_means @ others)[:, None]
        variance = np.zeros((levels, 1))
        for source in self._tabled:
            log_own = _crossed(log_own, np.log(form.weights[source, None]))
            mean = _crossed(mean, loadings[source] * form.means[..., source])
            variance = _crossed(variance, loadings[source] ** 2 * form.variances[..., source])
        odds = np.zeros(log_own.size)
        for share, factor in ((1 - _GUARD_SHARE, 1), (_GUARD_SHARE, _GUARD_VARIANCE)):
            width = np.sqrt(variance + factor * (level_variances @ others**2)[:, None])
            if lower == upper:
                logs = log_own + log_normal_density((lower - mean) / width) - np.log(width)
            else:
                logs = log_own + log_masses((lower - mean) / width, (upper - mean) / width)
            joint = np.exp(np.fmax(logs.ravel() - logs.max(), -100))
            odds += share / joint.sum() * joint
        self._edges, self._log_odds = odds.cumsum()[:-1], log_own.ravel() - np.log(odds)
        self._shape = (levels, *[normals] * len(self._tabled))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[States, Floats]:
        """States, and the log of the circuit's probability of each over this proposal's."""
        cells = self._edges.searchsorted(np.sort(rng.random(count)))
        levels, *tabled = np.unravel_index(cells, self._shape)
        components = drawn_components(self._form.weights[None], np.array([count]), rng)
        components[self._tabled] = np.reshape(tabled, (-1, count))
        return States(levels, components), self._log_odds[cells]


def _crossed(cells: Floats, components: Floats) -> Floats:
    """Each sum of one of these and one of those, level by level."""
    return (cells[:, :, None] + components[:, None]).reshape(len(cells), -1)
