"""A published number, what we get, and the tolerance that decides whether the two agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from qpg_cli.reporting.content import Cell


@dataclass(frozen=True)
class Tolerance:
    """`holds` takes the reproduced number, then the published one."""

    text: str
    holds: Callable[[float, float], bool]


def within(margin: float) -> Tolerance:
    return Tolerance(f"± {margin:g}", lambda ours, theirs: abs(ours - theirs) <= margin)


def within_share(share: float) -> Tolerance:
    return Tolerance(f"± {share:.0%}", lambda ours, theirs: abs(ours / theirs - 1) <= share)


def at_most(factor: float = 1) -> Tolerance:
    """For an error or a cost, where less than the paper's also bears it out."""
    text = "no more" if factor == 1 else f"at most {factor:g} times"
    return Tolerance(text, lambda ours, theirs: ours <= factor * theirs)


def within_factor(factor: float) -> Tolerance:
    return Tolerance(
        f"a factor of {factor:g}", lambda ours, theirs: 1 / factor <= ours / theirs <= factor
    )


def _same_exponent(ours: float, theirs: float) -> bool:
    return ours > 0 and abs(math.log10(ours / theirs)) <= max(0.5, -0.2 * math.log10(theirs))


EQUAL = Tolerance("equal", lambda ours, theirs: ours == theirs)
AT_LEAST = Tolerance("no less", lambda ours, theirs: ours >= theirs)
# An optimiser's final MSE is published to two digits, so twice as much is another number.
SAME_MSE = at_most(2)
SAME_EXPONENT = Tolerance("log₁₀ ± 0.5 or 20%", _same_exponent)


@dataclass(frozen=True)
class Claim:
    """`reproduced` follows the paper's method, and is None for an event that never happened.

    `best` is our best method's number, or None where that method has no such quantity.
    A claim that `is_setup` is a count or an identity: it checks our set-up, and is no result.
    """

    quantity: str
    published: float
    reproduced: float | None
    best: float | None
    tolerance: Tolerance
    is_setup: bool = False

    @property
    def holds(self) -> bool:
        return self.reproduced is not None and bool(
            self.tolerance.holds(self.reproduced, self.published)
        )


def setup(quantity: str, published: float, value: float, tolerance: Tolerance) -> Claim:
    return Claim(quantity, published, value, value, tolerance, is_setup=True)


@dataclass(frozen=True)
class Exhibit:
    """One figure or table: its picture, the numbers in it, and the paper's claims about it."""

    figure: Figure
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    claims: Sequence[Claim]
    caption: str
    metrics: dict[str, float] = field(default_factory=dict)
