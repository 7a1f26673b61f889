"""What makes a circuit of pure one-mode sources hard or easy to sample."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from qpg_cli.optics import Floats


class SourceHardness(NamedTuple):
    """`negativity` is the volume of the Wigner function below zero, before any loss.

    `branches` is how many Gaussian states the paper's sum (Eq. 5) needs for this mode's gates.
    """

    mean_photons: float
    negativity: float
    vanishes_at_transmission: float
    branches: int


@dataclass(frozen=True, eq=False)
class PhaseSpace:
    """`sampling` is why samples are easy, or None. Each of `wigner` tabulates W on axes x and p."""

    sampling: str | None
    sources: Sequence[SourceHardness]
    wigner: Sequence[Callable[[Floats, Floats], Floats]]

    @property
    def log10_branches(self) -> float:
        """Of the whole circuit. Eq. 6 sums over all pairs of them."""
        return sum(math.log10(source.branches) for source in self.sources)

    def summary(self) -> dict[str, Any]:
        return {
            "easy_to_sample_because": self.sampling,
            "log10_branches": self.log10_branches,
            "sources": [source._asdict() for source in self.sources],
        }

    def sentence(self) -> str:
        verdict = "We know no efficient sampler for this circuit, and claim no proven advantage"
        if self.sampling:
            verdict = f"Exact samples are easy to draw, because {self.sampling}"
        negativity = "No source's Wigner function is negative."
        if largest := max(source.negativity for source in self.sources):
            transmission = min(source.vanishes_at_transmission for source in self.sources)
            negativity = (
                f"The sources' Wigner negativity is up to {largest:.2g}, and is gone at a "
                f"transmission of {transmission:g}."
            )
        branches = f" The paper's sum would need 10^{self.log10_branches:.1f} branches."
        return f"{verdict}. {negativity}{branches if self.log10_branches else ''}"
