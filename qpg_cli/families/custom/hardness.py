"""What is easy about a circuit: its sources' negativity, and the branches of the paper's sum."""

import math
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from qpg_cli import progress
from qpg_cli.families.custom import fock
from qpg_cli.families.custom.circuit import CustomCircuit
from qpg_cli.families.custom.layers import first_mesh

# The branches must reproduce the gate on all but this much of the state.
_NEGLECTED = 1e-6


@dataclass(frozen=True)
class SourceHardness:
    """`negativity` is the volume of the Wigner function below zero, before any loss."""

    mean_photons: float
    negativity: float
    vanishes_at_transmission: float
    branches: int


@dataclass(frozen=True)
class Hardness:
    """`sampling` is why samples are easy, or None. Eq. 6 sums over all pairs of the branches."""

    sampling: str | None
    log10_branches: float
    sources: list[SourceHardness]

    @classmethod
    def of(cls, circuit: CustomCircuit) -> "Hardness":
        branches = [
            math.prod(each) for each in zip([1] * circuit.modes, *_branches(circuit), strict=True)
        ]
        sources = [
            SourceHardness(source.photons, source.negativity(), source.positive_transmission, count)
            for source, count in zip(
                progress.track(circuit.sources, "Measuring negativity"), branches, strict=True
            )
        ]
        return cls(circuit.sampling, sum(map(math.log10, branches)), sources)

    def summary(self) -> dict[str, Any]:
        return asdict(self)

    def sentence(self) -> str:
        verdict = "We know no efficient sampler for this circuit, which proves no advantage"
        if self.sampling:
            verdict = f"Exact samples are easy to draw, because {self.sampling}"
        if not (negativity := max(source.negativity for source in self.sources)):
            return f"{verdict}. No source's Wigner function is negative."
        transmission = min(source.vanishes_at_transmission for source in self.sources)
        return (
            f"{verdict}. The sources' Wigner negativity is up to {negativity:.2g}, and is gone at "
            f"a transmission of {transmission:g}. The paper's sum would need "
            f"10^{self.log10_branches:.1f} branches."
        )


def _branches(circuit: CustomCircuit) -> list[list[int]]:
    """For each non-Gaussian layer and mode, the Gaussian branches that stand in for its gate.

    A subtracted photon is the difference of two displaced states, as they come together.
    """
    found, modes, cutoff = [], circuit.modes, circuit.engine.cutoff
    for index, each in enumerate(circuit.layers):
        if each.kind == "subtract":
            found.append([2] * modes)
        elif each.kind == "kerr":
            before = circuit.layers[:index]
            if index < first_mesh(circuit.kinds):
                states = fock.source_states(before, modes, cutoff).amplitudes
                levels = [fock.levels_needed(state, _NEGLECTED)[0] for state in states]
            else:
                levels = fock.levels_needed(
                    fock.joint_state(before, modes, cutoff).amplitudes, _NEGLECTED
                )
            found.append(list(map(kerr_branches, each.settings.tolist(), levels)))
    return found


def kerr_branches(kappa: float, levels: int) -> int:
    """Eq. 5 with equally spaced nodes takes one a photon number, or q when κ = π·p/q.

    >>> kerr_branches(0.3, 17), kerr_branches(np.pi / 2, 17), kerr_branches(0, 17)
    (17, 2, 1)
    """
    ratio = Fraction(kappa / np.pi).limit_denominator(levels)
    return ratio.denominator if abs(kappa - np.pi * ratio) < 1e-12 else levels
