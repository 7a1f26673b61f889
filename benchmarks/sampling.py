"""A million samples in process. Our time includes building the sampler and its tables."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import piquasso_peer
from benchmarks.timing import Comparison, best_time, best_times
from qpg_cli.optics.squeezed import SqueezedCircuit
from tests.support.circuits import random_circuit

SHOTS = 1_000_000
PEER_SHOTS = 5_000


def comparisons() -> Iterator[Comparison]:
    gaussian = random_circuit("pairs", 20, squeezing=1.5)
    work = "1M Gaussian samples, N = 20"
    yield _against_piquasso(work, gaussian, None, 300)
    root = np.linalg.cholesky(gaussian.covariance()).T
    ours, limit = best_times(
        lambda: _ours(gaussian),
        lambda: np.random.default_rng(0).standard_normal((SHOTS, 20)) @ root,
    )
    yield Comparison(work, "NumPy's normals times a matrix", ours, limit, 0.8)

    kerr = replace(random_circuit("pairs", 5, kappa=0.1), squeezing=np.full(3, 0.5))
    yield _against_piquasso("1M Kerr samples, N = 5, r = 0.5, κ = 0.1", kerr, 13, 1000)
    for modes in (20, 100):
        yield _against_gaussian(modes)


def _ours(circuit: SqueezedCircuit) -> np.ndarray:
    return circuit.sampler().draw(SHOTS, np.random.default_rng(0))


def _check(samples: np.ndarray, circuit: SqueezedCircuit) -> None:
    """Second moments, scale included, within six standard errors of a normal's."""
    exact = circuit.covariance()
    error = np.sqrt((np.outer(exact.diagonal(), exact.diagonal()) + exact**2) / len(samples))
    assert (np.abs(samples.T @ samples / len(samples) - exact) < 6 * error).all()


def _against_piquasso(
    work: str, circuit: SqueezedCircuit, cutoff: int | None, target: float
) -> Comparison:
    _check(_ours(circuit), circuit)
    _check(piquasso_peer.samples(circuit, PEER_SHOTS, cutoff), circuit)
    theirs = best_time(lambda: piquasso_peer.samples(circuit, PEER_SHOTS, cutoff), 2)
    peer = f"Piquasso {'Fock' if cutoff else 'Gaussian'}, scaled from {PEER_SHOTS:,}"
    ours = best_time(lambda: _ours(circuit))
    return Comparison(work, peer, ours, theirs * SHOTS / PEER_SHOTS, target)


def _against_gaussian(modes: int) -> Comparison:
    kerr, gaussian = (random_circuit("pairs", modes, squeezing=1.5, kappa=k) for k in (0.1, 0))
    _check(_ours(kerr), kerr)
    ours, theirs = best_times(lambda: _ours(kerr), lambda: _ours(gaussian), repeats=3)
    work = f"1M Kerr samples, N = {modes}, r from 1.05 to 1.5"
    return Comparison(work, "our Gaussian samples", ours, theirs, 0.25)
