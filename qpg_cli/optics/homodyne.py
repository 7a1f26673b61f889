"""Homodyne samples of a circuit, from its true distribution at any κ."""

from collections.abc import Iterator

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.driven_sources import DrivenSources
from qpg_cli.optics.kerr_tables import PairTable, SingleTable

_BLOCK_VALUES = 2**21
# Tables past this budget are rebuilt for each block, and blocks grow so that this pays.
_TABLE_BYTES = 2**28
_LARGE_BLOCK_VALUES = 2**24
_MOST_BLOCK_ROWS = 2**19


class Sampler:
    """Draws the sources independently, then applies the linear map and the loss.

    Each output is also multiplied by `scale`, at no extra cost.
    """

    def __init__(self, circuit: Circuit, scale: Floats | float = 1.0) -> None:
        self._circuit = circuit
        self._tables: dict[int, PairTable | SingleTable] = {}
        self._driven = DrivenSources(circuit) if circuit.ancillas else None
        self._block_values = _LARGE_BLOCK_VALUES if self._driven else _BLOCK_VALUES
        gain = np.broadcast_to(scale, circuit.modes)
        if circuit.is_gaussian:
            self._mixing = np.linalg.cholesky(circuit.covariance()).T * gain
        else:
            self._mixing = circuit.linear_map.T * (gain * np.sqrt(circuit.transmission))
            self._noise = gain * np.sqrt(1 - circuit.transmission)

    def blocks(self, shots: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Arrays of shape (rows, N), `shots` rows in all, in bounded memory."""
        while shots:
            block = np.empty((min(shots, self._block_rows), self._circuit.modes))
            self._fill(block, rng)
            shots -= len(block)
            yield block

    def draw(self, shots: int, rng: np.random.Generator) -> Floats:
        """The same rows as `blocks`, in one array."""
        samples = remaining = np.empty((shots, self._circuit.modes))
        while len(remaining):
            block, remaining = remaining[: self._block_rows], remaining[self._block_rows :]
            self._fill(block, rng)
        return samples

    @property
    def _block_rows(self) -> int:
        return min(self._block_values // self._circuit.modes, _MOST_BLOCK_ROWS)

    def _fill(self, out: Floats, rng: np.random.Generator) -> None:
        if self._circuit.is_gaussian:
            np.matmul(rng.standard_normal(out.shape), self._mixing, out=out)
            return
        np.matmul(self._source_positions(len(out), rng).T, self._mixing, out=out)
        if self._circuit.is_lossy:
            out += rng.standard_normal(out.shape) * self._noise

    def _source_positions(self, shots: int, rng: np.random.Generator) -> Floats:
        if self._driven:
            return self._driven.draw(shots, rng)
        positions = np.empty((self._circuit.modes, shots))
        for source, modes in enumerate(self._circuit.layout.source_modes()):
            self._table(source).fill(positions[modes[0] : modes[-1] + 1], rng)
        return positions

    def _table(self, source: int) -> PairTable | SingleTable:
        if source in self._tables:
            return self._tables[source]
        circuit, layout = self._circuit, self._circuit.layout
        table = (PairTable if layout.is_pair[source] else SingleTable)(
            circuit.squeezing[source],
            layout.summed(circuit.phases)[source],
            layout.kerr_angles(circuit.kappa)[source],
        )
        if sum(kept.cells.nbytes for kept in self._tables.values()) < _TABLE_BYTES:
            self._tables[source] = table
        else:
            self._block_values = _LARGE_BLOCK_VALUES
        return table
