"""From training rows to a `tails` circuit."""

from dataclasses import replace

import numpy as np

from qpg_cli.errors import InputError
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Ancilla, Circuit, Stretch
from qpg_cli.optics.mesh import decompose
from qpg_cli.training.problem import Fit, Problem, Restart
from qpg_cli.training.tails.search import search


def fit_tails(problem: Problem, observations: Floats | None) -> Fit:
    if observations is None:
        raise InputError(
            "circuit.ansatz: tails is fitted to rows, and a correlation matrix has none."
        )
    values, vectors = np.linalg.eigh(problem.target)
    if values[0] < 1e-10:
        raise InputError("The target is singular, so circuit.ansatz: tails has no likelihood.")
    standard = (observations - observations.mean(axis=0)) / observations.std(axis=0, ddof=1)
    sources, rotation, trace = search(standard @ (vectors / np.sqrt(values)) @ vectors.T, 1.5)
    ancillas = tuple(
        Ancilla(float(np.arctanh(np.sqrt(q))), chi)
        for q, chi in zip(sources.ratios, sources.cross_kerr, strict=True)
    )
    circuit = Circuit(
        "tails",
        np.full(problem.modes, 1.5),
        sources.phases,
        sources.kappa,
        np.zeros(0),
        problem.transmission,
        ancillas,
    )
    noise = (1 - problem.transmission) / problem.transmission
    width = np.sqrt(20 * noise.max() / values[0] + 1 + noise)
    values, vectors = np.linalg.eigh(problem.target * np.outer(width, width) - np.diag(noise))
    matrix = (
        (vectors * np.sqrt(values))
        @ vectors.T
        @ rotation
        / np.sqrt(circuit.source_covariance().diagonal())
    )
    left, gains, right = np.linalg.svd(matrix)
    second, signs = decompose(left)
    first, _ = decompose(signs[:, None] * right)
    circuit = replace(circuit, angles=first, stretch=Stretch(-np.log(gains), second))
    mse = float(np.mean((circuit.correlation() - problem.target) ** 2))
    history = Restart(
        "likelihood",
        circuit,
        np.c_[trace, np.full(len(trace), mse)],
        mse,
        "exact",
        "no further gain",
    )
    return Fit(circuit, "exact", restarts=(history,))
