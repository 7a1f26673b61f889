"""The likelihood of whitened rows u under driven Kerr sources, with its analytic gradient.

    p(u) = Σ_n P(n) Π_j σ_j·p_j(σ_j·u_j | n)

Each log p_j is a Fock sum, taken at a few dozen positions and interpolated between them. The sum
over the sources is then one sparse product for all rows and all of the ancillas' levels n.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from qpg_cli.families.driven.ancillas import log_probabilities
from qpg_cli.optics import Complexes, Floats
from qpg_cli.optics.fock import amplitudes, hermite_functions, term_count

_NODES = 40
# The nodes reach this many times the widest that a source can be.
_WIDTHS = 7
_NEGLECTED = 1e-13
# Row k holds the coefficients of f^k in the cubic through four nodes at f = −1, 0, 1, 2.
_CUBIC = np.linalg.inv(np.vander(np.arange(-1.0, 3), increasing=True))
_CUBIC_SLOPE = _CUBIC[1:] * [[1], [2], [3]]
_BLOCK_VALUES = 2**22


class Sources(NamedTuple):
    """Each ancilla's q, and `settings` with a column a mode: φ, κ, then each ancilla's χ.

    A gradient has the same form.
    """

    settings: Floats
    ratios: Floats


class Likelihood:
    """For sources squeezed by `squeezing`, summed over the ancillas' photon numbers `levels`."""

    def __init__(self, squeezing: float, levels: np.ndarray) -> None:
        self._squeezing, self._levels = squeezing, levels
        self._m = np.arange(term_count(squeezing, _NEGLECTED))
        # Nodes are even across the narrowest core and spread out from there.
        self._core = 2 * np.exp(-squeezing)
        self._reach = _WIDTHS * np.exp(squeezing)
        self._step = np.arcsinh(self._reach / self._core) / (_NODES - 3)
        nodes = self._core * np.sinh(self._step * np.arange(-1, _NODES - 1))
        self._basis = hermite_functions(2 * len(self._m) - 1, nodes)[::2].copy()

    def __call__(self, sources: Sources, rows: Floats) -> tuple[Floats, Sources, Floats]:
        """Each row's log-likelihood, and the gradients of their sum in the sources and the rows."""
        deviation, deviation_slopes = self._deviation(sources)
        table, settings_gradient = self._table(sources.settings)
        prior = log_probabilities(sources.ratios, self._levels)
        positions = rows * deviation
        values, by_position = np.empty(len(rows)), np.empty(rows.shape)
        by_table, occupation = np.zeros(table.shape), np.zeros(len(prior))
        rough, size = table.T.astype(np.float32), max(256, _BLOCK_VALUES // len(table))
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            reader, slopes = self._interpolation(positions[block])
            values[block], posterior = _normalised(reader @ table + prior)
            occupation += posterior.sum(axis=0, dtype=float)
            by_table += reader.astype(np.float32).T @ posterior
            around = np.take_along_axis(
                posterior @ rough, reader.indices.reshape(len(slopes), -1), 1
            )
            by_position[block] = np.einsum("tjk,tjk->tj", around.reshape(slopes.shape), slopes)
        # Past the last node, a density falls as the widest normal does.
        beyond = np.maximum((positions / self._reach) ** 2 - 1, 0)
        values -= _WIDTHS**2 / 2 * beyond.sum(axis=1)
        by_position -= (_WIDTHS / self._reach) ** 2 * positions * (beyond > 0)
        by_deviation = (by_position * positions).sum(axis=0) + len(rows)
        by_ratio = occupation @ self._levels / sources.ratios - len(rows) / (1 - sources.ratios)
        gradient = Sources(
            settings_gradient(by_table) + deviation_slopes.settings * by_deviation,
            by_ratio + deviation_slopes.ratios @ by_deviation,
        )
        return values + np.log(deviation).sum(), gradient, by_position * deviation

    def scores(self, sources: Sources) -> Callable[[Floats], float]:
        """The rows' total log-likelihood as a function of the rows alone, up to a constant."""
        deviation, table = self._deviation(sources)[0], self._table(sources.settings)[0]
        prior = log_probabilities(sources.ratios, self._levels)

        def score(rows: Floats) -> float:
            reader, _ = self._interpolation(rows * deviation)
            return _normalised(reader @ table + prior)[0].sum()

        return score

    def _amplitudes(self, settings: Floats) -> Complexes:
        """Shape (N × levels, terms). Powers of one turn cost far less than an exponential each."""
        phases, kappa, *cross_kerr = settings
        m = self._m
        weights = amplitudes(False, self._squeezing, 2 * phases, 4 * kappa[:, None], len(m))[
            :, None
        ]
        for chi, photons in zip(cross_kerr, self._levels.T, strict=True):
            turns = np.ones((len(chi), photons.max() + 1, len(m)), complex)
            turns[:, 1:] = np.exp(2j * chi[:, None, None] * m)
            weights = weights * turns.cumprod(axis=1).take(photons, axis=1)
        return weights.reshape(-1, len(m))

    def _table(self, settings: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """log p_j, shape (N × nodes, levels), and the map from its gradient to the settings'."""
        modes, m = settings.shape[1], self._m
        weights = self._amplitudes(settings)
        parts = np.array([weights.real, weights.imag])
        waves = parts @ self._basis
        density = waves[0] ** 2 + waves[1] ** 2 + _NEGLECTED

        def gradient(by_table: Floats) -> Floats:
            by_waves = waves * (2 * _swapped(by_table, modes) / density)
            by_parts = by_waves @ self._basis.T
            by_turn = parts[0] * by_parts[1] - parts[1] * by_parts[0]
            by_phase, by_kappa = (np.array([2 * m, 4 * m**2]) @ by_turn.T).reshape(2, modes, -1)
            return np.vstack([by_phase.sum(1), by_kappa.sum(1), (by_phase @ self._levels).T])

        return _swapped(np.log(density), modes), gradient

    def _deviation(self, sources: Sources) -> tuple[Floats, Sources]:
        """σ_j under the whole thermal distribution, and the derivatives of log σ_j."""
        r, q = self._squeezing, sources.ratios[:, None]
        phases, kappa = sources.settings[:2]
        shear, turn = np.exp(8j * kappa), np.exp(2j * sources.settings[2:])
        dephasing = 1 + np.sinh(r) ** 2 * (1 - shear)
        coherence = np.sinh(2 * r) * np.exp(2j * phases + 4j * kappa) / dephasing**1.5
        coherence *= ((1 - q) / (1 - q * turn)).prod(axis=0)
        variance = np.cosh(2 * r) - coherence.real
        by_kappa = 4 + 12 * np.sinh(r) ** 2 * shear / dephasing
        by_settings = 1j * np.vstack(
            [np.full(len(phases), 2), by_kappa, 2 * q * turn / (1 - q * turn)]
        )
        by_ratio = turn / (1 - q * turn) - 1 / (1 - q)
        by_log_coherence = -coherence / (2 * variance)
        return np.sqrt(variance), Sources(
            (by_log_coherence * by_settings).real, (by_log_coherence * by_ratio).real
        )

    def _interpolation(self, positions: Floats) -> tuple[csr_array, Floats]:
        """The matrix that sums each row's interpolated tables, and its entries' slopes."""
        rows, modes = positions.shape
        place = np.arcsinh(np.abs(positions) / self._core) / self._step
        cell = np.minimum(place.astype(np.int32), _NODES - 4)
        f = np.minimum(place - cell, 1).ravel()
        powers = np.array([np.ones_like(f), f, f * f, f * f * f]).T
        rate = np.sign(positions).ravel() * (f < 1) / np.sqrt(self._core**2 + positions**2).ravel()
        slopes = (powers[:, :3] * rate[:, None]) @ (_CUBIC_SLOPE / self._step)
        cell += _NODES * np.arange(modes, dtype=np.int32)
        columns = np.stack([cell + k for k in range(4)], axis=-1).ravel()
        starts = 4 * modes * np.arange(rows + 1, dtype=np.int32)
        reader = csr_array(((powers @ _CUBIC).ravel(), columns, starts), (rows, modes * _NODES))
        return reader, slopes.reshape(rows, modes, 4)


def _swapped(table: Floats, modes: int) -> Floats:
    """From shape (N × a, b) to (N × b, a)."""
    return (
        table.reshape(modes, -1, table.shape[1]).swapaxes(1, 2).reshape(modes * table.shape[1], -1)
    )


def _normalised(joint: Floats) -> tuple[Floats, np.ndarray]:
    """Each row's log total, and its shares. Only the gradient uses those, so they are float32."""
    top = joint.max(axis=1)
    joint -= top[:, None]
    shares = np.exp(joint.clip(min=-40, out=joint), out=joint)
    total = shares.sum(axis=1)
    return top + np.log(total), np.divide(shares, total[:, None], dtype=np.float32)
