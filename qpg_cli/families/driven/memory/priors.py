"""What each volatility remembers, and the weights that a short history falls back on.

The weights are typical fits to daily share prices, 1990 to 2024. They weigh the same however many
rows there are, so a long history overrules them.
"""

from enum import Enum, auto
from typing import NamedTuple


class Signal(Enum):
    """What is averaged. Each has a mean of 1 over the training rows."""

    SIZE = auto()  # of the series' own move
    FALL = auto()  # the same, but 0 on a day that it rises
    COMMON_SIZE = auto()  # the mean size over all the series
    COMMON_FALL = auto()  # the fall of their common factor

    @property
    def is_common(self) -> bool:
        return self in (Signal.COMMON_SIZE, Signal.COMMON_FALL)


class Term(NamedTuple):
    """An exponential average, with its typical weight in shares and where falls are not special."""

    signal: Signal
    half_life: float
    in_shares: float
    if_symmetric: float


class Stage(NamedTuple):
    """One kind of volatility. A move's size is |move| to the `power`."""

    power: int
    terms: tuple[Term, ...]
    reference: float  # the typical weight of the volatility that an earlier stage forecast
    spread: float  # of the weights that all series share, about the typical ones
    degrees: float  # of the Student t whose likelihood is raised


# Absolute moves forecast one asset best, since its own jumps, as on earnings, do not last.
ASSETS = Stage(
    power=1,
    terms=(
        Term(Signal.SIZE, 1, 0.04, 0.04),
        Term(Signal.SIZE, 4, 0.07, 0.13),
        Term(Signal.SIZE, 16, 0.11, 0.30),
        Term(Signal.SIZE, 64, 0.13, 0.20),
        Term(Signal.SIZE, 256, 0.04, 0.06),
        Term(Signal.FALL, 3, 0.06, 0.0),
        Term(Signal.FALL, 16, 0.15, 0.0),
        Term(Signal.COMMON_SIZE, 1, 0.10, 0.10),
        Term(Signal.COMMON_SIZE, 4, 0.04, 0.10),
        Term(Signal.COMMON_FALL, 3, 0.18, 0.0),
        Term(Signal.COMMON_FALL, 16, 0.03, 0.0),
    ),
    reference=0.0,
    spread=0.08,
    degrees=6.0,
)
# Squares answer a crash faster, which is what a portfolio's VaR needs.
MARKET = Stage(
    power=2,
    terms=(
        Term(Signal.SIZE, 1, 0.02, 0.02),
        Term(Signal.SIZE, 4, 0.03, 0.26),
        Term(Signal.SIZE, 16, 0.05, 0.30),
        Term(Signal.SIZE, 64, 0.05, 0.10),
        Term(Signal.SIZE, 256, 0.03, 0.02),
        Term(Signal.FALL, 3, 0.31, 0.0),
        Term(Signal.FALL, 16, 0.21, 0.0),
    ),
    reference=0.2,
    spread=0.07,
    degrees=8.0,
)
OWN_SHOCKS = Stage(
    power=1,
    terms=(
        Term(Signal.SIZE, 1, 0.08, 0.08),
        Term(Signal.SIZE, 4, 0.07, 0.07),
        Term(Signal.SIZE, 16, 0.12, 0.12),
        Term(Signal.SIZE, 64, 0.12, 0.12),
        Term(Signal.SIZE, 256, 0.05, 0.05),
        Term(Signal.COMMON_SIZE, 1, 0.11, 0.11),
        Term(Signal.COMMON_SIZE, 4, 0.06, 0.06),
    ),
    reference=0.34,
    spread=0.08,
    degrees=6.0,
)
# Of one series' weights about the shared ones.
OWN_SPREAD = 0.04
# Of how far a market lies from shares (0) towards symmetric ones, such as currencies (1).
SYMMETRY_SPREAD = 0.5
# The weight that stays on the long-run level, so that every shock fades.
LEAST_ANCHOR = 0.02

DRIFT_HALF_LIVES = (20.0, 120.0)
DRIFT_SHARES = (0.1, 0.5)
DRIFT_SPREAD = 0.15
# Below 2/3, so that the day's map always has an inverse.
MOST_DRIFT = 0.62
