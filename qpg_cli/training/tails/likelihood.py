"""The likelihood of whitened rows under driven Kerr sources, with its analytic gradient.

    p(u) = Σ_n P(n) Π_j σ_j·p_j(σ_j·u_j | n)

Each log p_j is a Fock sum, taken at a few dozen positions and interpolated between them. The sum
over the sources is then one sparse product for all rows and all levels n.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from qpg_cli.optics import Floats
from qpg_cli.optics.ancillas import log_probabilities
from qpg_cli.optics.fock import amplitudes, hermite_functions, term_count

_NODES = 40
_NEGLECTED = 1e-16
# Row k holds the coefficients of f^k in the cubic through four nodes at f = −1, 0, 1, 2.
_CUBIC = np.linalg.inv(np.vander(np.arange(-1.0, 3), increasing=True))


@dataclass(frozen=True, eq=False)
class Sources:
    """φ and κ, shape (N,); χ, shape (ancillas, N); and each ancilla's q. Also their gradients."""

    phases: Floats
    kappa: Floats
    cross_kerr: Floats
    ratios: Floats


class Likelihood:
    """For sources squeezed by `squeezing`, summed over the ancillas' photon numbers `levels`."""

    def __init__(self, squeezing: float, levels: np.ndarray) -> None:
        self._squeezing, self._levels = squeezing, levels
        self._m = np.arange(term_count(squeezing, _NEGLECTED))
        self._core = 2 * np.exp(-squeezing)
        self._step = np.arcsinh(7 * np.exp(squeezing) / self._core) / (_NODES - 3)
        nodes = self._core * np.sinh(self._step * np.arange(-1, _NODES - 1))
        self._basis = hermite_functions(2 * len(self._m) - 1, nodes)[::2].copy()

    def __call__(self, sources: Sources, rows: Floats) -> tuple[Floats, Sources, Floats]:
        """Each row's log-likelihood, and the gradients of their sum in the sources and the rows."""
        deviation, deviation_slopes = self._deviation(sources)
        positions = rows * deviation
        reader, slopes = self._interpolation(positions)
        modes, levels, m = rows.shape[1], self._levels, self._m

        weights = amplitudes(
            False, self._squeezing, 2 * sources.phases, 4 * sources.kappa[:, None], len(m)
        )[:, None, :]
        for chi, photons in zip(sources.cross_kerr, levels.T, strict=True):
            turn = np.exp(2j * chi[:, None, None] * m)
            powers = np.ones((modes, photons.max() + 1, len(m)), complex)
            powers[:, 1:] = turn
            weights = weights * powers.cumprod(axis=1)[:, photons]
        weights = weights.reshape(-1, len(m))
        real, imag = weights.real.copy(), weights.imag.copy()
        a, b = real @ self._basis, imag @ self._basis
        density = a**2 + b**2 + _NEGLECTED
        table = (
            np.log(density)
            .reshape(modes, len(levels), _NODES)
            .transpose(0, 2, 1)
            .reshape(-1, len(levels))
        )

        joint = reader @ table + log_probabilities(sources.ratios, levels)
        top = joint.max(axis=1)
        posterior = np.exp(joint - top[:, None])
        total = posterior.sum(axis=1)
        posterior /= total[:, None]
        values = top + np.log(total) + np.log(deviation).sum()

        pull = (
            (reader.T @ posterior).reshape(modes, _NODES, -1).transpose(0, 2, 1).reshape(-1, _NODES)
            * 2
            / density
        )
        by_term = real * ((pull * b) @ self._basis.T) - imag * ((pull * a) @ self._basis.T)
        by_phase = 2 * (by_term @ m).reshape(modes, -1)
        by_kappa = 4 * (by_term @ m**2).reshape(modes, -1).sum(axis=1)
        expected = np.take_along_axis(posterior @ table.T, reader.indices.reshape(len(rows), -1), 1)
        by_position = np.einsum("tjk,tjk->tj", expected.reshape(slopes.shape), slopes)
        by_log_deviation = (by_position * positions).sum(axis=0) + len(rows)
        by_ratio = posterior.sum(axis=0) @ levels / sources.ratios - len(rows) / (
            1 - sources.ratios
        )
        gradient = Sources(
            by_phase.sum(axis=1) + by_log_deviation * deviation_slopes.phases,
            by_kappa + by_log_deviation * deviation_slopes.kappa,
            (by_phase @ levels).T + by_log_deviation * deviation_slopes.cross_kerr,
            by_ratio + deviation_slopes.ratios @ by_log_deviation,
        )
        return values, gradient, by_position * deviation

    def _deviation(self, sources: Sources) -> tuple[Floats, Sources]:
        """σ_j, and the derivatives of log σ_j."""
        r, q = self._squeezing, sources.ratios[:, None]
        shear, turn = np.exp(8j * sources.kappa), np.exp(2j * sources.cross_kerr)
        dephasing = 1 + np.sinh(r) ** 2 * (1 - shear)
        coherence = np.sinh(2 * r) * np.exp(2j * sources.phases + 4j * sources.kappa)
        coherence *= ((1 - q) / (1 - q * turn)).prod(axis=0) / dephasing**1.5
        variance = np.cosh(2 * r) - coherence.real
        lever = -coherence / (2 * variance)
        return np.sqrt(variance), Sources(
            (lever * 2j).real,
            (lever * (4j + 12j * np.sinh(r) ** 2 * shear / dephasing)).real,
            (lever * 2j * q * turn / (1 - q * turn)).real,
            (lever * (turn / (1 - q * turn) - 1 / (1 - q))).real,
        )

    def _interpolation(self, positions: Floats) -> tuple[csr_array, Floats]:
        """The matrix that sums each row's interpolated tables, and its entries' slopes."""
        rows, modes = positions.shape
        place = np.arcsinh(np.abs(positions) / self._core) / self._step
        cell = np.minimum(place.astype(np.int32), _NODES - 4)
        f = np.minimum(place - cell, 1)
        powers = np.stack([np.ones_like(f), f, f * f, f * f * f], axis=-1).reshape(-1, 4)
        rate = np.sign(positions) * (f < 1) / (self._step * np.hypot(self._core, positions))
        slopes = (powers[:, :3] @ (_CUBIC[1:] * [[1], [2], [3]])).reshape(rows, modes, 4) * rate[
            ..., None
        ]
        columns = (cell + _NODES * np.arange(modes, dtype=np.int32))[..., None] + np.arange(
            4, dtype=np.int32
        )
        starts = 4 * modes * np.arange(rows + 1, dtype=np.int32)
        reader = csr_array(
            ((powers @ _CUBIC).ravel(), columns.ravel(), starts), (rows, modes * _NODES)
        )
        return reader, slopes
