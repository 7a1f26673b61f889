"""The probability density of a circuit's homodyne outcomes."""

import numpy as np

from qpg_cli.errors import QpgError
from qpg_cli.optics import Floats
from qpg_cli.optics.ancillas import log_probabilities, phases_given, photon_numbers
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.fock import amplitudes, hermite_functions, term_count


class NoExactForm(QpgError):
    """The circuit's density cannot be written down."""


def log_density(circuit: Circuit, outcomes: Floats) -> Floats:
    """log p(x) for each row x of `outcomes`, shape (rows, N)."""
    if circuit.is_gaussian:
        return _normal(circuit.covariance(), outcomes)
    if circuit.is_lossy:
        raise NoExactForm(
            "Loss after Kerr gates adds noise that couples the sources, so the density is an "
            "integral over all modes with no exact form. Its samples are still exact."
        )
    positions = np.linalg.solve(circuit.linear_map, outcomes.T)
    ratios = [ancilla.ratio for ancilla in circuit.ancillas]
    levels = photon_numbers(ratios, 0, 18)
    joint = log_probabilities(ratios, levels)[:, None] + np.zeros(len(outcomes))
    phases, angles = phases_given(circuit, levels), circuit.layout.kerr_angles(circuit.kappa)
    for source, modes in enumerate(circuit.layout.source_modes()):
        r = circuit.squeezing[source]
        terms = term_count(r, 1e-30)
        weights = amplitudes(len(modes) == 2, r, phases[source], angles[source], terms)
        if len(modes) == 2:
            basis = np.prod([hermite_functions(terms, positions[m]) for m in modes], axis=0)
        else:
            basis = hermite_functions(2 * terms - 1, positions[modes[0]])[::2].copy()
        joint += np.log(
            (weights.real.copy() @ basis) ** 2 + (weights.imag.copy() @ basis) ** 2 + 1e-300
        )
    return np.logaddexp.reduce(joint) - np.linalg.slogdet(circuit.linear_map)[1]


def _normal(covariance: Floats, outcomes: Floats) -> Floats:
    root = np.linalg.cholesky(covariance)
    distance = (np.linalg.solve(root, outcomes.T) ** 2).sum(axis=0)
    return -(distance + len(root) * np.log(2 * np.pi)) / 2 - np.log(root.diagonal()).sum()
