"""A circuit as a Python script that needs a simulator, but not qpg."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from types import ModuleType

from qpg_cli import __version__
from qpg_cli.interop.plain_data import day_note, drives_of, operations
from qpg_cli.interop.standalone import (
    circuit_data,
    command,
    cumulants,
    fock_space,
    gaussian_optics,
    replay,
    simulators,
    single_sources,
)
from qpg_cli.model import Model

_MODULES = (
    simulators,
    circuit_data,
    gaussian_optics,
    cumulants,
    fock_space,
    single_sources,
    replay,
    command,
)
_HEADER = '''"""A photonic circuit, from qpg {version}, for Piquasso 8.1+ or Strawberry Fields.

    python SCRIPT [--simulator piquasso|strawberryfields]

prints the moments of its samples as JSON. A sample is SCALE * x + SHIFT, where x holds the homodyne
outcomes of the first len(ASSETS) modes, times READOUT if there is one. Any later modes are never
measured.

With Kerr gates, the cutoff follows from the state, and a state that does not fit is an error.
A circuit too big for Fock space runs source by source, which is exact for these moments.

To build on the circuit, take `gates = SETUP.one_shot(np.random.default_rng())`, which draws any
drives and jitter. `Piquasso().program(gates)` is then a Piquasso program, and
`StrawberryFields().program(gates, modes)` one for Strawberry Fields. Neither has a `subtract` gate.
{day}"""
'''
_FOOTER = """SETUP = Setup(
    read_gates(GATES),
    len(ASSETS),
    {name: Drive(**drive) for name, drive in DRIVES.items()},
    read_matrix(READOUT),
)

if __name__ == "__main__":
    main(ASSETS, SCALE, SHIFT, SETUP)
"""


def script_text(model: Model) -> str:
    """The replay that `qpg verify` uses, word for word, with this circuit as its data."""
    parts = [_split(module) for module in _MODULES]
    imports = _joined({line for lines, _ in parts for line in lines})
    day = "".join(f"\n{note}\n" for note in day_note(model))
    blocks = [
        _HEADER.format(version=__version__, day=day) + "\n" + "\n".join(imports),
        _listed("ASSETS", model.assets)
        + _listed("SCALE", model.scale.tolist())
        + _listed("SHIFT", model.shift.tolist())
        + "\n# In time order: the gate, its modes and its value.\n"
        + f'GATES = """\n{_gates(model)}"""\n'
        + _drives(model)
        + _readout(model),
        *(body for _, body in parts),
        _FOOTER,
    ]
    return "\n\n\n".join(blocks)


def _joined(imports: set[str]) -> list[str]:
    """One line for each module."""
    names: dict[str, set[str]] = defaultdict(set)
    for line in imports:
        start, _, imported = line.partition(" import ")
        names[start].update(filter(None, imported.split(", ")))
    lines = (
        f"{start} import {', '.join(sorted(own))}" if own else start for start, own in names.items()
    )
    return sorted(lines, key=lambda line: (line[0] == "f", line))


def _listed(name: str, items: Iterable[str | float]) -> str:
    return f"{name} = [\n" + "".join(f"    {item!r},\n" for item in items) + "]\n"


def _gates(model: Model) -> str:
    """As text, since Python compiles a list of 100,000 tuples slowly."""
    lines = []
    for layer, columns in groupby(operations(model.circuit), itemgetter(0)):
        lines.append(f"# {layer}\n")
        for _, gates in columns:
            lines += (f"{kind} {' '.join(map(str, on))} {value!r}\n" for kind, on, value in gates)
    return "".join(lines)


def _drives(model: Model) -> str:
    drives = drives_of(model.circuit).items()
    rows = "".join(f"    {name!r}: {drive._asdict()!r},\n" for name, drive in drives)
    note = "# A gate of one of these names turns its mode by its value times a random level."
    return f"\n{note}\nDRIVES = {{\n{rows}}}\n"


def _readout(model: Model) -> str:
    readout = model.circuit.readout
    rows = "".join(
        f"{' '.join(map(repr, row))}\n" for row in ([] if readout is None else readout.tolist())
    )
    return (
        f'\n# Applied after detection: a row an asset, a column a mode.\nREADOUT = """\n{rows}"""'
    )


def _split(module: ModuleType) -> tuple[list[str], str]:
    """A module's imports from outside qpg, and its code under its docstring as a comment."""
    source = inspect.getsource(module)
    imports = [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]
    outside = [line for line in map(ast.unparse, imports) if "qpg_cli" not in line]
    comment = [f"# {line}".rstrip() for line in (module.__doc__ or "").splitlines()]
    code = "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()
    return outside, "\n".join([*comment, "", code])
