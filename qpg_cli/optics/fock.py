"""Sources in the photon-number basis, and their position wavefunctions."""

import math

import numpy as np

from qpg_cli.optics import Complexes, Floats

# A pair's homodyne table grows as exp(4r). This is 17.4 dB; the laboratory record is 15 dB.
MAX_KERR_SQUEEZING = 2.0
NEGLECTED_PROBABILITY = 1e-12


def term_count(squeezing: float, neglected: float = NEGLECTED_PROBABILITY) -> int:
    """How many terms, |m,m⟩ or |2m⟩, leave out less than `neglected` of the probability."""
    ratio = math.tanh(squeezing) ** 2
    return max(2, math.ceil(math.log(neglected) / math.log(ratio)) + 1) if ratio else 2


def amplitudes(
    is_pair: bool, squeezing: float, phase: float | Floats, kerr_angle: float | Floats, terms: int
) -> Complexes:
    """Amplitudes of |m,m⟩ for a pair or |2m⟩ for a single mode, shape (*phase.shape, terms).

    `phase` and `kerr_angle` are the source's, from `Layout.summed` and `Layout.kerr_angles`.
    """
    m = np.arange(terms)
    ratios = np.full(terms, math.tanh(squeezing))
    if is_pair:
        ratios[0] = 1 / math.cosh(squeezing)
    else:
        ratios[1:] *= -np.sqrt(1 - 0.5 / m[1:])
        ratios[0] = 1 / math.sqrt(math.cosh(squeezing))
    # Powers of one turn cost far less than an exponential each.
    turns = np.ones((*np.shape(phase), terms), complex)
    turns[..., 1:] = np.exp(1j * np.asarray(phase))[..., None]
    return turns.cumprod(axis=-1, out=turns) * (np.cumprod(ratios) * np.exp(1j * kerr_angle * m**2))


def hermite_functions(count: int, positions: Floats) -> Floats:
    """⟨y|n⟩ for n < count, shape (count, len(positions)), by the normalised recurrence."""
    rows = np.empty((count + 1, len(positions)))
    # The vacuum underflows where high levels still live, so its weight is applied in two halves.
    half_weight = np.exp(-(positions**2) / 8)
    rows[0], rows[1] = 0, half_weight / (2 * np.pi) ** 0.25
    for n in range(1, count):
        rows[n + 1] = (positions * rows[n] - math.sqrt(n - 1) * rows[n - 1]) / math.sqrt(n)
    return rows[1:] * half_weight
