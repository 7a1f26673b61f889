"""The bill of parts: what a circuit demands, beside the figures that the paper cites."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qpg_cli.optics import DB_PER_UNIT_SQUEEZING
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.device import PLATFORMS
from qpg_cli.optics.gates import SQUEEZERS, Column
from qpg_cli.optics.settings import wrapped_columns

_CITED_DETECTORS = 60
_ROUNDING = 1e-6  # a fit that ends on its bound is within it
_ALL = tuple(PLATFORMS)
# By gate: the part, its unit, and what the paper says. None of its three platforms has the part.
_NONLINEAR_PARTS = {
    "kerr": ("Kerr κ", "rad a photon²", "no experiment; it simulates κ = 1e-5"),
    "cross_kerr": ("cross-Kerr χ", "rad a photon", "no experiment"),
}


@dataclass(frozen=True)
class Demand:
    """`value` is the largest of `count` parts. `platforms` are those that it does not rule out.

    Where the paper cites no figure to judge it by, `platforms` is None.
    """

    part: str
    count: int
    value: float | None
    unit: str
    cited: str
    platforms: tuple[str, ...] | None


def demands(circuit: Circuit) -> list[Demand]:
    columns = list(wrapped_columns(circuit))
    cited = f"{_CITED_DETECTORS} modes at once"
    able = _ALL if circuit.modes <= _CITED_DETECTORS else ()
    return [
        *_squeezing(columns),
        _transmission(circuit),
        *_nonlinear(columns),
        *_modulators(columns),
        *_mesh(columns),
        Demand("homodyne detectors", circuit.modes, None, "", cited, able),
    ]


def platforms_left(bill: Sequence[Demand]) -> list[str]:
    judged = [demand.platforms for demand in bill if demand.platforms is not None]
    return [name for name in PLATFORMS if all(name in platforms for platforms in judged)]


def _settings(columns: Sequence[Column], *kinds: str) -> np.ndarray:
    """The sizes of these gates, but for those at zero, which need no part."""
    sizes = np.abs(np.concatenate([[], *(c.values for c in columns if c.kind in kinds)]))
    return sizes[sizes > 0]


def _squeezing(columns: Sequence[Column]) -> Iterator[Demand]:
    """A squeezer that light enters is an amplifier, which is harder to build than a source."""
    lit: set[int] = set()
    on_vacuum: list[Column] = []
    in_line: list[Column] = []
    for column in columns:
        modes = column.modes.ravel().tolist()
        if column.kind in SQUEEZERS:
            (on_vacuum if lit.isdisjoint(modes) else in_line).append(column)
        if column.kind in (*SQUEEZERS, "displace_x", "displace_p"):
            lit.update(modes)
    if len(db := _settings(on_vacuum, *SQUEEZERS) * DB_PER_UNIT_SQUEEZING):
        most = float(db.max())
        able = tuple(name for name, p in PLATFORMS.items() if most <= p.squeezing_db + _ROUNDING)
        cited = ", ".join(f"{name} {p.squeezing_db:g}" for name, p in PLATFORMS.items())
        yield Demand("squeezed sources", len(db), most, "dB", cited, able)
    if len(db := _settings(in_line, *SQUEEZERS) * DB_PER_UNIT_SQUEEZING):
        cited = "only sources of squeezed vacuum"
        yield Demand("in-line squeezers", len(db), float(db.max()), "dB", cited, ())


def platforms_as_lossy(circuit: Circuit) -> tuple[str, ...]:
    """Those that pass as much light as the circuit was trained for. Any other spoils the fit."""
    kept = _mean_transmission(circuit)
    return tuple(name for name, p in PLATFORMS.items() if kept <= p.source_efficiency + _ROUNDING)


def _mean_transmission(circuit: Circuit) -> float:
    lost = [(1 - c.values).sum() / circuit.modes for c in circuit.columns() if c.kind == "loss"]
    return float(np.prod(1 - np.array(lost)))


def _transmission(circuit: Circuit) -> Demand:
    kept, able = _mean_transmission(circuit), platforms_as_lossy(circuit)
    cited = ", ".join(f"{name} {p.source_efficiency:g}" for name, p in PLATFORMS.items())
    return Demand("transmission", circuit.modes, kept, "end to end", cited, able)


def _nonlinear(columns: Sequence[Column]) -> Iterator[Demand]:
    for kind, (part, unit, cited) in _NONLINEAR_PARTS.items():
        if len(sizes := _settings(columns, kind)):
            yield Demand(part, len(sizes), float(sizes.max()), unit, cited, ())
    if count := len(_settings(columns, "subtract")):
        yield Demand("photon subtractions", count, None, "", "no experiment; a next step", ())


def _modulators(columns: Sequence[Column]) -> Iterator[Demand]:
    if len(shifts := _settings(columns, "displace_x", "displace_p")):
        most = float(shifts.max())
        yield Demand("displacements", len(shifts), most, "vacuum deviations", "no figure", None)
    if driven := {mode for c in columns if c.kind == "drive" for mode in c.modes[:, 0].tolist()}:
        yield Demand("phase modulators", len(driven), None, "", "no figure", None)


def _mesh(columns: Sequence[Column]) -> Iterator[Demand]:
    if count := len(_settings(columns, "beamsplitter")):
        depth = sum(column.kind == "beamsplitter" for column in columns)
        yield Demand("beam splitters", count, None, "", "no built mesh; it simulates 190", None)
        cited = "no built mesh; it simulates 20, and favours fewer"
        yield Demand("mesh columns (depth)", depth, None, "", cited, None)
