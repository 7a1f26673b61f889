"""The errors of a branch rule: in the Kerr phases, a source's state and a circuit's moments."""

from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.fock import NEGLECTED_PROBABILITY, amplitudes
from qpg_cli.optics.ladder import Ladder
from qpg_cli.optics.mesh import splitter_count
from qpg_cli.optics.moments import sources_in, split_at_mesh, through
from qpg_cli.optics.sources import ResponseOfSqueezing
from qpg_cli.optics.squeezed import SqueezedCircuit
from qpg_cli.paper.branches.rules import Rule
from qpg_cli.paper.kerr_check.simulated import simulated_kerr_phases

OCCUPIED_SHARE = 0.999
_MOST_LEVELS = 2048


@dataclass(frozen=True, eq=False)
class PhaseErrors:
    """A rule's s(n) beside the simulator's exp(iκn²), for n = 0, 1, …"""

    kappa: float
    branches: int
    summed: Complexes
    exact: Complexes

    @classmethod
    def of(cls, rule: Rule, kappa: float, levels: int) -> "PhaseErrors":
        summed = rule.phases(np.arange(levels))
        return cls(kappa, rule.branches, summed, simulated_kerr_phases(kappa, levels))

    @property
    def raw(self) -> Floats:
        return _plotted_error(self.exact - self.summed)

    @property
    def normalised(self) -> Floats:
        """After dividing by s(0), a global factor that Eq. 6 cancels."""
        return _plotted_error(self.exact - self.summed / self.summed[0])

    def state_error(self, occupation: Floats) -> float:
        """The trace distance between the exact state and the normalised sum of branches."""
        exact, summed = np.sqrt(occupation) * [self.exact, self.summed]
        # The part of one unit vector that is orthogonal to the other: √(1 − fidelity), uncancelled.
        orthogonal = summed - exact * np.vdot(exact, summed) / np.vdot(exact, exact)
        return float(np.linalg.norm(orthogonal) / np.linalg.norm(summed))


def _plotted_error(difference: Complexes) -> Floats:
    """Figure 6's ε = |Re Δ| + |Im Δ|."""
    return np.abs(difference.real) + np.abs(difference.imag)


def occupation(is_pair: bool, squeezing: float, levels: int) -> Floats:
    """The probability of each photon number in a source's mode. Later phase gates keep it.

    >>> occupation(False, 1.0, 5).round(2)
    array([0.65, 0.  , 0.19, 0.  , 0.08])
    """
    probabilities = np.zeros(levels)
    held = probabilities[:: 1 if is_pair else 2]
    held[:] = np.abs(amplitudes(is_pair, squeezing, 0.0, 0.0, len(held))) ** 2
    return probabilities


def gaussian_occupation(state: Ladder, mode: int) -> Floats:
    """The same for the Gaussian state with one mode's moments, up to where it is negligible.

    Along each axis of its noise, with variance v and mean d, E[zⁿ] has the factor
    √(2/m)·exp(−(1 − z)·d²/2m), where m = (1 − z)·v + 1 + z.
    """
    pairing, number = (moments[mode, mode] for moments in state.central())
    variances = 1 + 2 * (number.real + np.array([[1], [-1]]) * abs(pairing))
    mean = 2 * state.mean[mode] * np.exp(-0.5j * np.angle(pairing))
    z = np.exp(2j * np.pi * np.arange(_MOST_LEVELS) / _MOST_LEVELS)
    m = (1 - z) * variances + 1 + z
    factors = np.sqrt(2 / m) * np.exp((z - 1) * np.array([[mean.real], [mean.imag]]) ** 2 / (2 * m))
    probabilities = np.fft.fft(factors.prod(axis=0), norm="forward").real.clip(0)
    return probabilities[: probabilities.cumsum().searchsorted(1 - NEGLECTED_PROBABILITY) + 1]


def highest_occupied(probabilities: Floats) -> int:
    """The photon number up to which `OCCUPIED_SHARE` of the probability lies."""
    return int(probabilities.cumsum().searchsorted(OCCUPIED_SHARE))


def moment_error(circuit: Circuit, response: ResponseOfSqueezing) -> float:
    """The largest |ΔV_ij| / √(V_ii·V_jj) between the branch sum and the closed form."""
    before, channel = split_at_mesh(circuit)
    sources = sources_in(before, circuit.modes)
    exact, summed = (through(sources.covariance(own), channel) for own in (None, response))
    deviation = np.sqrt(exact.diagonal())
    return float(np.abs((summed - exact) / deviation / deviation[:, None]).max())


def probe_circuit(modes: int, squeezing: float, kappa: float) -> SqueezedCircuit:
    """The paper's ansatz at its fixed start: equal squeezing, no phases and balanced splitters."""
    return SqueezedCircuit(
        "pairs",
        np.full((modes + 1) // 2, squeezing),
        np.zeros(modes),
        np.full(modes, kappa),
        np.full(splitter_count(modes), np.pi / 4),
        np.ones(modes),
    )
