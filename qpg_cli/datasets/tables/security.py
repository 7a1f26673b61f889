"""What the numbers show of one security's fields, whatever their names.

`values` has a column for each field, oldest row first, and NaN for whatever is no number.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from qpg_cli.optics import Floats

MOST_FIELDS = 40
_SAMPLE, _FEW_ROWS = 500, 20
_WIDEST_RANGE = 12  # median moves; a share's high and low are about three apart
_JUMPY = 0.08  # a median move that volumes pass and prices do not
_TRACKING = 0.1  # of the median move: more than rounding, and less than any two assets differ
_SPLIT = 0.15  # larger than a dividend


@dataclass(frozen=True)
class OwnReturns:
    """A column that moves as the price does. `adds` is true if it has dividends or splits too."""

    column: int
    log_returns: Floats
    is_index: bool
    adds: bool


def is_one_security(values: Floats, names: list[str]) -> bool | None:
    """Whether the columns are fields and not assets; None if they could be either."""
    values = np.abs(signed := values[-_SAMPLE:])
    moves = np.array([_size(_returns(column)) for column in values.T])
    if not (used := _price_range(signed)):
        # A price beside its own returns or index, and nothing that could be another asset.
        prices = np.flatnonzero((moves > 0) & (moves < _JUMPY)).tolist()
        pairs = [(at, own_returns(signed, at, names)) for at in prices[:2]]
        return any(own and {at, own.column} >= set(prices) for at, own in pairs)
    (high, low, *inside), others = used, np.delete(signed, used, axis=1)
    # A second range must be the same security's, adjusted.
    calm = others[:, np.delete(moves, used) < _JUMPY]
    second = [_returns(calm[:, at]) for at in _price_range(calm)[:1]]
    yes = None if second and _miss(second[0], _returns(values[:, high])) > _TRACKING else True
    # A close is anywhere in its day's range, while an asset between two others only drifts.
    width, move = values[:, high] - values[:, low], _size(np.diff(values[:, inside[0]]))
    place = (values[:, inside[0]] - values[:, low]) / np.where(width > 0, width, np.nan)
    if len(values) >= 2 * _FEW_ROWS and 0.2 < _size(np.diff(place)) < np.inf:
        return yes
    if len(moves) > (5 if len(inside) < 2 else 12 if len(values) < _FEW_ROWS else MOST_FIELDS):
        return False
    if (others < 0).any() or (np.delete(moves, used) > max(_JUMPY, 5 * moves[high])).any():
        return yes  # they have a change or a volume
    has_more = others.shape[1] > 2 * (len(values) >= _FEW_ROWS)
    if len(inside) < 2 or len(values) < _FEW_ROWS / 2 or has_more:
        return False
    # No asset starts each day where another ended. Futures stay close too, but come in order.
    opening, close, contrast = _open_and_close(values, inside)
    if contrast < 0.5 and _size(values[:, opening] - values[:, close]) > move / 2:
        return True
    is_curve = min(high, low) < min(inside) and max(inside) < max(high, low)
    swaps = np.diff(values[:, opening] > values[:, close]).mean()
    return None if swaps > 0.3 or (_size(np.diff(width)) < move / 2 and not is_curve) else False


def close_of(values: Floats, names: list[str]) -> int | None:
    """The column that a column of changes describes, or at which the next row opens."""
    values = values[-_SAMPLE:]
    high, low, *inside = _price_range(values) or [0, 0]
    moves = {at: _returns(np.abs(values[:, at])) for at in inside or range(len(names))}
    changes = [r for column in values.T if (column < 0).any() for r in _readings(column)[:-1]]
    pairs = [(r, at) for r in changes for at in moves if _miss(r, moves[at]) < _TRACKING]
    if pairs:
        return min(pairs, key=lambda pair: _size(pair[0] - moves[pair[1]], 0.9))[1]
    if len(inside) < 2:
        return next((at for at in moves if inside or own_returns(values, at, names)), None)
    opening, close, contrast = _open_and_close(values, inside)
    is_short, after = len(values) < _FEW_ROWS, [at for at in inside if at > max(high, low)]
    is_clear = contrast < (0.5 if is_short else 0.85)
    # Where the numbers allow it, the order tells: open, high, low, close; or else open, close.
    if after and inside[0] < min(high, low) and (opening == inside[0] or not is_clear):
        return after[0]
    is_likely = is_short and bool(np.diff(values[:, opening] > values[:, close]).any())
    is_likely &= close == inside[1] or contrast > 0.9
    return close if is_clear else inside[1] if is_likely else None


def own_returns(values: Floats, price: int, names: list[str]) -> OwnReturns | None:
    """Of the columns that follow the price, the one that pays the most."""
    prices, found = np.abs(values[:, price]), dict[float, OwnReturns]()
    moves = _returns(prices)
    for column, name in enumerate(names):
        readings, is_named = _readings(values[:, column]), "ret" in name.lower()
        misses = np.array([_miss(returns, moves) for returns in readings])
        best = int(np.argmin(misses * [1, 1, 3, 3, 1]))  # log returns must fit clearly better
        miss = misses[best]
        if column == price or miss > (0.5 if is_named else _TRACKING):
            continue
        returns, is_index = readings[best], best == len(readings) - 1
        extra = np.nan_to_num(returns - moves)
        is_split = (np.abs(extra) > _SPLIT) & (np.abs(returns) < np.abs(moves))
        paid, has_split = extra[~is_split], bool(is_split.any())
        # Rounding adds up along a column of returns, and does not along an index.
        rounding = max(-paid.min(initial=0), 1e-5) * (1 if is_index else np.sqrt(len(paid)))
        adds = has_split or bool(paid.sum() > 5 * rounding)
        if is_index and not is_named:  # it may be a market value, or a price-earnings ratio
            level = _size(values[:, column]) / _size(prices)
            adds &= bool(rounding < _size(moves) / 4) and (has_split or 1 / 3 < level < 1000)
        if adds or (is_named and (is_index or miss < _TRACKING / 10)):
            found.setdefault(round(paid.sum(), 4), OwnReturns(column, returns, is_index, adds))
    return found[max(found)] if found else None


def total_return(own: OwnReturns, values: Floats) -> Floats:
    """Prices that move by the own returns, and end where those in column 0 do."""
    if own.is_index:
        return values[:, own.column]
    returns, logs = np.r_[np.nan, own.log_returns], _log(np.abs(values[:, 0]))
    grown, has_return = np.nancumsum(returns), ~np.isnan(returns)
    # A price that has no return stays only as the start of a new stretch.
    is_start = ~np.r_[False, has_return[:-1]] & np.r_[has_return[1:], False]
    end = np.r_[0, (logs - grown)[~np.isnan(logs)]][-1]
    return np.where(has_return | is_start, np.exp(grown + end), np.nan)


def _price_range(values: Floats) -> list[int]:
    """The narrowest high and low that are a few moves apart, and then the columns between them."""
    excess = _log(values)[:, :, None] - _log(values)[:, None, :]
    # Real highs and lows have a few errors.
    is_above = (excess >= 0).sum(axis=0) >= np.maximum(0.95 * np.isfinite(excess).sum(axis=0), 4)
    found = []
    for high, low in np.argwhere(is_above & ~is_above.T).tolist():
        between = np.flatnonzero(is_above[high] & is_above[:, low]).tolist()
        inside, width = [at for at in between if at not in (high, low)], _size(excess[:, high, low])
        if inside and width < _WIDEST_RANGE * _size(_returns(values[:, inside[0]])):
            found.append((len(inside) < 2, width, [high, low, *inside]))
    return min(found)[2] if found else []


def _open_and_close(values: Floats, inside: list[int]) -> tuple[int, int, float]:
    """The pair with the least gap overnight, and that gap over the one with their roles swapped."""
    gaps = {(a, b): _size(values[1:, a] - values[:-1, b], 0.7) for a, b in permutations(inside, 2)}
    opening, close = min(gaps, key=gaps.__getitem__)
    return opening, close, gaps[opening, close] / (gaps[close, opening] or np.nan)


def _readings(column: Floats) -> list[Floats]:
    """Its log returns if it holds simple or log returns, as fractions or per cent, or an index."""
    later = np.where(np.isfinite(column[1:]), column[1:], np.nan)
    return [_log(1 + later), _log(1 + later / 100), later, later / 100, _returns(column)]


def _miss(returns: Floats, moves: Floats) -> float:
    """How far returns are from a price's moves. Only dividends and splits may set them apart."""
    extra, usual = returns - moves, _size(moves)
    shortfall = _size(extra[np.abs(extra) < _SPLIT].clip(max=0), 0.95)
    return max(_size(extra), shortfall) / usual if 0 < usual < np.inf else np.inf


def _size(numbers: Floats, quantile: float = 0.5) -> float:
    known = np.sort(np.abs(numbers[np.isfinite(numbers)]))
    return float(known[int(quantile * len(known))]) if len(known) > 2 else np.inf


def _log(numbers: Floats) -> Floats:
    return np.log(np.where((numbers > 0) & (numbers < np.inf), numbers, np.nan))


def _returns(prices: Floats) -> Floats:
    return np.diff(_log(prices))
