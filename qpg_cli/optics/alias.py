"""Draws from a large discrete distribution in constant time, by Walker's alias method."""

import numpy as np

from qpg_cli.optics import Floats


class AliasTable:
    """Equal slots, each shared by at most two outcomes. Outcomes are indices into the weights.

    >>> table = AliasTable(np.array([0.0, 3.0, 1.0]))
    >>> np.bincount(table.draw(np.random.default_rng(0), 100_000)).round(-3)
    array([    0, 75000, 25000])
    """

    def __init__(self, weights: Floats, neglected: float = 0.0) -> None:
        """Outcomes that together weigh less than the fraction `neglected` may be left out."""
        outcomes = np.flatnonzero(weights > neglected * weights.mean())
        share = weights[outcomes]
        share *= len(share) / share.sum()
        is_heavy = share >= min(1, share.max())
        heavy, light = np.flatnonzero(is_heavy), np.flatnonzero(~is_heavy)
        # Heavy slots fill the light ones in order. One that runs short is filled by the next.
        wanted = np.concatenate([[0], np.cumsum(1 - share[light])])
        offered = np.cumsum(share[heavy] - 1)[:-1]
        lights_served = np.searchsorted(wanted[:-1], offered, "right")
        donor = np.arange(len(share))
        donor[light] = np.repeat(heavy, np.diff(lights_served, prepend=0, append=len(light)))
        donor[heavy[:-1]] = heavy[1:]
        share[heavy[:-1]] = 1 - (wanted[lights_served] - offered)
        self._own_share = share.astype(np.float32)
        self._outcomes = np.empty(2 * len(share), np.int32)
        self._outcomes[0::2], self._outcomes[1::2] = outcomes, outcomes[donor]

    @property
    def nbytes(self) -> int:
        return self._own_share.nbytes + self._outcomes.nbytes

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        position = rng.random(count)
        position *= len(self._own_share)
        slot = position.astype(np.intp)
        position -= slot
        is_donated = position >= self._own_share.take(slot)
        slot += slot
        slot += is_donated
        return self._outcomes.take(slot)
