"""How far apart a series' dates usually are, and which steps are too long to be one period."""

import numpy as np

DAY = 86_400.0


def weekdays(dates: np.ndarray) -> np.ndarray:
    """From 0 for Monday. 1970-01-01 was a Thursday."""
    return (dates.astype("datetime64[D]").astype(np.int64) + 3) % 7


def seconds_between(dates: np.ndarray) -> np.ndarray:
    return np.diff(dates) / np.timedelta64(1, "s")


def longest_period(dates: np.ndarray) -> float:
    """The longest step, in seconds, that still counts as one period.

    Daily and intraday series may pause for seven usual steps, which covers weekends and holidays
    in daily prices. Weekly and slower series may not skip a period.
    """
    if len(dates) < 2:
        return np.inf
    usual = float(np.quantile(seconds_between(dates), 0.5, method="lower"))
    return max(7 * min(usual, DAY), 1.9 * usual)


def is_long_gap(dates: np.ndarray) -> np.ndarray:
    """For each step from one date to the next, whether it is longer than one period.

    >>> days = np.array(["2024-01-04", "2024-01-05", "2024-01-08", "2024-01-09", "2024-02-01"], "M")
    >>> is_long_gap(days).tolist()
    [False, False, False, True]
    """
    return seconds_between(dates) > longest_period(dates)
