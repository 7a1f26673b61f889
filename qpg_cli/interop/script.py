"""A circuit as a Python script that needs a simulator, but not qpg."""

import ast
import inspect
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from types import ModuleType

from qpg_cli import __version__
from qpg_cli.interop.standalone import command, fock_space, replay, simulators
from qpg_cli.model import Model
from qpg_cli.optics.gates import gate_list

_HEADER = '''"""A photonic circuit, from qpg {version}, for Piquasso 8.1+ or Strawberry Fields.

    python SCRIPT [--simulator piquasso|strawberryfields]

prints the exact moments of its samples as JSON. A sample is SCALE * x + SHIFT, where x holds the
homodyne outcomes of the first len(ASSETS) modes. Any later modes are never measured.

With Kerr gates, the cutoff follows from the squeezing, and a state that does not fit is an error.
A circuit too big for Fock space runs source by source, which is exact for these moments.
To build on the circuit, `Piquasso().program(read_gates(GATES))` is a Piquasso program, and
`StrawberryFields().program(read_gates(GATES), modes)` is one for Strawberry Fields.
"""
'''
_FOOTER = 'if __name__ == "__main__":\n    main(ASSETS, SCALE, SHIFT, GATES)\n'


def script_text(model: Model) -> str:
    """The replay that `qpg verify` uses, word for word, with this circuit as its data."""
    parts = [_split(module) for module in (simulators, fock_space, replay, command)]
    imports = sorted({line for lines, _ in parts for line in lines}, key=lambda s: (s[0] == "f", s))
    blocks = [
        _HEADER.format(version=__version__) + "\n" + "\n".join(imports),
        _listed("ASSETS", model.assets)
        + _listed("SCALE", model.scale.tolist())
        + _listed("SHIFT", model.shift.tolist())
        + f'\n# In time order: the gate, its modes and its value.\nGATES = """\n{_gates(model)}"""',
        *(body for _, body in parts),
        _FOOTER,
    ]
    return "\n\n\n".join(blocks)


def _listed(name: str, items: Iterable[str | float]) -> str:
    return f"{name} = [\n" + "".join(f"    {item!r},\n" for item in items) + "]\n"


def _gates(model: Model) -> str:
    """As text, since Python compiles a list of 100,000 tuples slowly."""
    lines = []
    for layer, gates in groupby(gate_list(model.circuit), attrgetter("layer")):
        lines.append(f"# {layer}\n")
        lines += (f"{g.kind} {' '.join(map(str, g.modes))} {g.value!r}\n" for g in gates)
    return "".join(lines)


def _split(module: ModuleType) -> tuple[list[str], str]:
    """A module's imports from outside qpg, and its code under its docstring as a comment."""
    source = inspect.getsource(module)
    imports = [n for n in ast.parse(source).body if isinstance(n, ast.Import | ast.ImportFrom)]
    outside = [line for line in map(ast.unparse, imports) if "qpg_cli" not in line]
    comment = [f"# {line}".rstrip() for line in (module.__doc__ or "").splitlines()]
    code = "\n".join(source.splitlines()[imports[-1].end_lineno :]).strip()
    return outside, "\n".join([*comment, "", code])
