"""Series as they were read, before they are put on one calendar."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from qpg_cli.optics import Floats


@dataclass(frozen=True)
class Panel:
    """`values` has shape (rows, N) and is NaN where missing. Dates are sorted and distinct."""

    assets: tuple[str, ...]
    dates: np.ndarray | None
    values: Floats
    fields: tuple[str, ...] = ()
    dropped: Counter[str] = field(default_factory=Counter)
    notes: tuple[str, ...] = ()
    adjusted: frozenset[str] = frozenset()  # the assets that are known to have no splits left


def joined(panels: Sequence[Panel]) -> Panel:
    """Dated panels side by side, on every date that any of them has."""
    calendars = [panel.dates for panel in panels if panel.dates is not None]
    dates = np.unique(np.concatenate(calendars))
    assets = tuple(asset for panel in panels for asset in panel.assets)
    values, column = np.full((len(dates), len(assets)), np.nan), 0
    for panel, calendar in zip(panels, calendars, strict=True):
        values[dates.searchsorted(calendar), column : column + len(panel.assets)] = panel.values
        column += len(panel.assets)
    return Panel(
        assets,
        dates,
        values,
        tuple(dict.fromkeys(name for panel in panels for name in panel.fields)),
        sum((panel.dropped for panel in panels), Counter()),
        tuple(dict.fromkeys(note for panel in panels for note in panel.notes)),
        frozenset(asset for panel in panels for asset in panel.adjusted),
    )


def listing(names: Sequence[str], most: int = 6) -> str:
    """
    >>> listing(["A", "B", "C"], most=2)
    "'A', 'B' and 1 more"
    """
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name!r:.60}" for name in names[:most]) + rest
