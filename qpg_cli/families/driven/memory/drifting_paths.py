"""B·y for many paths that branch from one day, in single precision.

A path's averages are those that it started from plus a few outer products of its own. So B·y takes
one matrix product that all paths share, and O(N) a path for each earlier day.
"""

import numpy as np

from qpg_cli.families.driven.memory.drift import Drift, damped
from qpg_cli.optics import Floats

# Innovations are kept as a list for at least this many days before their products are summed.
_LEAST_PENDING = 32


def values_per_path(drift: Drift, days: int) -> int:
    modes = len(drift.units)
    pending = _most_pending(modes, days)
    return modes * (pending + (days > pending) * 2 * len(drift.rates) * modes)


def _most_pending(modes: int, days: int) -> int:
    return min(days, max(_LEAST_PENDING, modes))


class DriftingPaths:
    def __init__(self, drift: Drift, averages: Floats, paths: int, days: int) -> None:
        modes = len(drift.units)
        self._rates, self._halves = drift.rates[:, None], (drift.gains / 2).astype(np.float32)
        self._units = drift.units.astype(np.float32)[:, None]
        # Averages of u·uᵀ itself: shared at first, and one set a path once days are folded in.
        self._folded: np.ndarray = (averages + np.eye(modes)).astype(np.float32)[:, None]
        self._pending = np.empty((_most_pending(modes, days), modes, paths), np.float32)
        self._count = 0

    def apply(self, innovations: Floats) -> Floats:
        doubled = innovations.copy()
        doubled[0] *= 2
        kept, fresh = self._weights()
        if self._folded.shape[1] == 1:
            shocks = np.einsum("k,kij->ij", self._halves * kept, self._folded[:, 0]) @ doubled
        else:
            parts = (self._folded @ np.ascontiguousarray(doubled.T)[..., None])[..., 0]
            shocks = np.einsum("k,kpi->ip", self._halves * kept, parts, order="C")
        pending = self._pending[: self._count]
        overlaps = np.einsum("dip,ip->dp", pending, doubled) * (self._halves @ fresh)[:, None]
        shocks += np.einsum("dip,dp->ip", pending, overlaps)
        shocks += (1 - self._halves.sum()) * innovations
        shocks[0] = innovations[0]
        return shocks

    def absorb(self, innovations: Floats) -> None:
        self._pending[self._count] = damped(innovations) / self._units
        self._count += 1
        if self._count == len(self._pending):
            kept, fresh = self._weights()
            by_path = np.ascontiguousarray(self._pending.transpose(2, 0, 1))
            products = (by_path.transpose(0, 2, 1) * fresh[:, None, None]) @ by_path
            products += kept[:, None, None, None] * self._folded
            self._folded, self._count = products, 0

    def _weights(self) -> tuple[Floats, Floats]:
        """In each average, of what is folded in, shape (k), and of each pending day, (k, days)."""
        kept = (1 - self._rates) ** np.arange(self._count, -1, -1)
        return kept[:, 0].astype(np.float32), (self._rates * kept[:, 1:]).astype(np.float32)
