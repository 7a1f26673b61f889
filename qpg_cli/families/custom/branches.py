"""How many Gaussian branches the paper's sum (Eq. 5) would need for a circuit's gates."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from qpg_cli.families.custom import fock
from qpg_cli.families.custom.layers import Layer, first_mesh

# The branches must reproduce the gate on all but this much of the state.
_NEGLECTED = 1e-6


def branch_counts(layers: Sequence[Layer], modes: int, cutoff: int) -> list[int]:
    """For each mode, the product over its non-Gaussian gates.

    A subtracted photon takes two: it is the difference of two displaced states, as they meet.
    """
    counts, split = [1] * modes, first_mesh([each.kind for each in layers])
    for index, each in enumerate(layers):
        if each.kind == "subtract":
            counts = [2 * count for count in counts]
        elif each.kind == "kerr":
            if index < split:
                states = fock.source_states(layers[:index], modes, cutoff).amplitudes
                levels = [fock.levels_needed(state, _NEGLECTED)[0] for state in states]
            else:
                joint = fock.joint_state(layers[:index], modes, cutoff).amplitudes
                levels = fock.levels_needed(joint, _NEGLECTED)
            own = map(kerr_branches, each.settings.tolist(), levels)
            counts = [count * more for count, more in zip(counts, own, strict=True)]
    return counts


def kerr_branches(kappa: float, levels: int) -> int:
    """Equally spaced nodes take one a photon number, or q when κ = π·p/q.

    >>> kerr_branches(0.3, 17), kerr_branches(np.pi / 2, 17), kerr_branches(0, 17)
    (17, 2, 1)
    """
    ratio = Fraction(kappa / np.pi).limit_denominator(levels)
    return ratio.denominator if abs(kappa - np.pi * ratio) < 1e-12 else levels
