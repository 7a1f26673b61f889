"""How far a circuit is from a Gaussian one: in its state, and in what homodyne detection sees."""

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.fock import amplitudes, term_count
from qpg_cli.optics.sources import Sources, exact_response

_NEGLECTED = 1e-22  # fourth moments weigh the tail by n²


def source_entropies(sources: Sources) -> Floats:
    """Each source's relative entropy, in nats, from the Gaussian state with the same covariance.

    A source is pure, so this is that Gaussian state's entropy. It measures the Kerr gates alone:
    meshes and squeezers leave it unchanged, and ancillas and loss are not counted.
    """
    layout = sources.layout
    gaussian, actual = (
        np.abs(exact_response(layout, kappa)(sources.squeezing).coherence)
        for kappa in (np.zeros(layout.modes), sources.kappa)
    )
    # The symplectic eigenvalue is √(v² − |z|²), and v² = 1 + |z|² without the gate.
    excess = np.maximum((gaussian - actual) * (gaussian + actual), 0)
    thermal = excess / (2 + 2 * np.sqrt(1 + excess))
    entropy = (thermal + 1) * np.log1p(thermal) - thermal * np.log(np.where(thermal, thermal, 1))
    return entropy * np.where(layout.is_pair, 2, 1)


def fourth_cumulants(sources: Sources, linear_map: Floats) -> Floats:
    """Of each output. The sources are independent, so their fourth cumulants add."""
    layout, is_pair = sources.layout, sources.layout.is_pair
    number, square, once, weighted, twice = np.array(
        [
            _ladder_moments(*source)
            for source in zip(
                is_pair, sources.squeezing, layout.kerr_angles(sources.kappa), strict=True
            )
        ]
    ).T
    # Output i takes a·y₁ + b·y₂ from each source, and b = 0 for a single mode.
    a, b = linear_map[:, layout.first], linear_map[:, layout.last] * is_pair
    total, cross = a**2 + b**2, np.where(is_pair, 2 * a * b, a**2)
    turn = np.exp(1j * layout.summed(sources.phases))
    second = total * (2 * number.real + 1) + 2 * cross * (once * turn).real
    fourth = (a**4 + b**4) * (6 * square + 6 * number + 3).real
    fourth += 6 * (a * b) ** 2 * (4 * square + 4 * number + 1).real
    fourth += 2 * total * cross * (weighted * turn).real
    fourth += cross**2 * np.where(is_pair, 3, 2) * (twice * turn**2).real
    return (fourth - 3 * second**2).sum(axis=1)


def _ladder_moments(is_pair: bool, squeezing: float, kerr_angle: float) -> list[np.number]:
    """⟨n⟩, ⟨n²⟩, ⟨b⟩, ⟨g(n)·b⟩ and ⟨b²⟩ at zero phase, with b = a₁a₂ or a².

    g(n)·b is what a fourth power of the position holds of b: g = 6n + 6, or 4n + 6 for a².
    """
    state = amplitudes(is_pair, squeezing, 0.0, kerr_angle, term_count(squeezing, _NEGLECTED) + 1)
    n = np.arange(len(state)) * (1 if is_pair else 2)
    element = n[1:] if is_pair else np.sqrt(n[1:] * (n[1:] - 1))
    lowered = element * state[1:]
    return [
        np.vdot(state, n * state),
        np.vdot(state, n**2 * state),
        np.vdot(state[:-1], lowered),
        np.vdot(state[:-1], ((6 if is_pair else 4) * n[:-1] + 6) * lowered),
        np.vdot(state[:-2], element[:-1] * lowered[1:]),
    ]
