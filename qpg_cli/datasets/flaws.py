"""Prices that are no market's: filled forward, mistyped, or not adjusted for a split.

A price is judged by the year before it and a few rows after it, so that a backtest's history
hardly depends on its future.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from qpg_cli.optics import Floats

_WEEK, _MONTH, _YEAR = 5, 20, 250  # rows
_CHANCE = 1e-6  # of a run of repeats that is still taken as traded
_REPEAT_RATES = (0.03, 0.8)  # from a liquid share to a price that moves by single ticks
_COARSE = 0.2  # a share of one-tick moves that a few rows do not show by chance
_LEAP = np.log(1.8)  # real rebounds reach 1.7, and half a price is a slip
_LONGEST_SLIP = 3  # rows
_NOISE = 4  # mean absolute moves, or 3.2 normal deviations
_TURMOIL = 2.5  # times the usual movement; crashes are followed by three or more
_STEP = np.log(1.7)  # the least that noise may make of a 2-for-1 split
_LOOKALIKE = 0.07  # around a 3-for-2 split: falls of 29% to 38%
_USUAL_SPLITS = np.array([2, 2.5, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100, 1000])

FLAW_TITLES = {
    "stale": "Prices that were filled forward are missing",
    "slip": "Prices that leap and come straight back are missing",
    "split": "Adjusted as splits",
    "kept_split": "Steps that may be splits are fitted as returns",
    "split_lookalike": "Falls that look like a 3-for-2 split are fitted as returns",
    "jump": "Very large moves are fitted as returns",
}


@dataclass(frozen=True)
class Flaw:
    """`size` is the number of stale prices from `date` on, or else the price's factor."""

    kind: str
    asset: str
    date: str
    size: float

    def __str__(self) -> str:
        if self.kind == "stale":
            return f"{self.asset!r} has {self.size:,.0f} from {self.date}"
        return f"{self.asset!r} on {self.date} (×{self.size:.3g})"


def stale_cells(prices: Floats) -> np.ndarray:
    """Repeats of the last price, where there are more than its tick size explains."""
    is_stale, is_telling = np.zeros_like(prices, bool), np.zeros_like(prices, bool)
    is_telling[1:] = prices[1:] == prices[:-1]
    # Every rule needs four repeats within two months, so most assets take no further look.
    cells, is_missing = np.flatnonzero(is_telling.T), np.isnan(prices)
    bunched = cells[3:][cells[3:] - cells[:-3] <= 2 * _MONTH] // len(prices)
    for column in np.union1d(bunched, np.flatnonzero(is_missing.any(axis=0))):
        rows = np.flatnonzero(~is_missing[:, column])
        moves = np.abs(np.diff(prices[rows, column]))
        if moves.any() and _too_many(moves == 0, np.full(len(moves), _REPEAT_RATES[0])).any():
            rates = _repeat_rates(moves)
            is_stale[rows[1:], column] = _too_many(moves == 0, rates)
            is_telling[rows[1:], column] &= rates < _COARSE
    # A holiday that was filled in repeats most prices at once. Two may do so by chance.
    repeats = (is_telling & ~is_stale).sum(axis=1)
    is_holiday = (2 * repeats > (~is_missing & ~is_stale).sum(axis=1)) & (repeats > 1)
    is_holiday &= (repeats > 2) | (is_holiday.sum() > max(2, len(prices) / 100))
    return is_stale | (is_telling & is_holiday[:, None])


def _repeat_rates(moves: Floats) -> Floats:
    """No move is at most as likely as a move of one tick, in the last year or the last weeks."""
    rates, rows = np.empty(len(moves)), np.flatnonzero(moves)
    for start in range(0, len(rows), _MONTH):
        sizes = moves[rows[: start + 2 * _MONTH]]
        year, lately = (
            np.mean(last <= 1.5 * np.quantile(last, share, method="lower"))
            for last, share in ((sizes[-_YEAR:], 0.02), (sizes[-2 * _MONTH :], 0.05))
        )
        rates[rows[start] if start else 0 :] = max(year, lately if lately > _COARSE else 0)
    return rates.clip(*_REPEAT_RATES)


def _too_many(is_repeat: np.ndarray, rates: Floats) -> np.ndarray:
    """Repeats in a long run, in a month that is full of them, or after a year with too many."""
    runs = run_lengths(is_repeat)
    is_stale = runs > np.log(_CHANCE) / np.log(rates)
    for period in (_MONTH, _YEAR):
        span = np.ones(min(period, len(runs)))
        expected = np.convolve(rates, span, "valid")
        counts = np.convolve(is_repeat & (runs < _MONTH), span, "valid")
        is_dense = counts > expected + 5 * np.sqrt(expected) + 2
        behind = np.r_[np.full(len(span) - 1, is_dense[0]), is_dense]
        is_stale |= is_repeat & (behind if period == _YEAR else np.convolve(is_dense, span) > 0)
    return is_stale


def run_lengths(flags: np.ndarray) -> np.ndarray:
    """
    >>> run_lengths(np.array([True, True, False, True])).tolist()
    [2, 2, 0, 1]
    """
    runs = np.cumsum(~flags)
    return np.bincount(runs, flags).astype(int)[runs] * flags


def slips(prices: Floats) -> Iterator[tuple[int, float]]:
    """Each row where one asset's price leaps and comes straight back, and by what factor."""
    rows = np.flatnonzero(~np.isnan(prices))
    logs, done = np.log(prices[rows]), -1
    moves = np.diff(logs)
    for out, back in pairwise(np.flatnonzero(np.abs(moves) > _LEAP).tolist()):
        if out > done and back - out <= _LONGEST_SLIP and moves[out] * moves[back] < 0:
            leap, noise = np.abs(moves[[out, back]]).min(), _NOISE * _usual(moves, out, back)
            if leap > noise and abs(logs[back + 1] - logs[out]) < max(noise, leap / 5):
                done = back
                yield from (
                    (row, prices[row] / prices[rows[out]]) for row in rows[out + 1 : back + 1]
                )


def steps(returns: Floats) -> Iterator[tuple[int, str, float]]:
    """The row, kind and split ratio of each large one among an asset's log returns."""
    rows = np.flatnonzero(~np.isnan(returns))
    moves = returns[rows]
    for at in np.flatnonzero((moves < _LOOKALIKE - np.log(1.5)) | (moves > _STEP)).tolist():
        size, usual = abs(moves[at]), _usual(moves, at)
        if size < _NOISE * usual:
            continue
        before, after = np.abs(moves[:at][-_WEEK:]), np.abs(moves[at + 1 :][:_WEEK])
        excess = size - np.log(2)  # the larger a step, the less a market explains it
        noise = max(_NOISE * usual, _NOISE * _calm_mean(before), excess / 8)
        misses = np.abs(np.log(_USUAL_SPLITS) - size)
        ratio = (
            _USUAL_SPLITS[misses.argmin()]
            if misses.min() < noise
            else np.exp(min(size, 99)).round()
        )
        is_calm = _calm_mean(after) < max((_TURMOIL + 2 * excess) * usual, excess / 20)
        if size > _STEP and abs(size - np.log(ratio)) < noise and is_calm:
            yield rows[at], "split", ratio ** np.sign(moves[at])
        elif size > _STEP or size < np.log(1.5) + _LOOKALIKE:
            yield rows[at], "jump" if size > _STEP else "split_lookalike", 1


def _usual(moves: Floats, at: int, *others: int) -> float:
    """The mean size of the year's moves before `at`, or of the first month's, less outliers."""
    sizes = np.abs(np.delete(moves, [at, *others])[max(at - _YEAR, 0) : max(at, _MONTH)])
    return float(sizes.clip(0, 5 * np.median(sizes[sizes > 0])).mean()) if sizes.any() else np.inf


def _calm_mean(sizes: Floats) -> float:
    """Another step nearby is no sign of turmoil."""
    return float(sizes[sizes < _STEP].sum() / max((sizes < _STEP).sum(), 1))
