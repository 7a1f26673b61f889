"""A model as JSON, at full precision."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli.files.atomic import write_text
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import Ancilla, Circuit, Stretch
from qpg_cli.optics.fock import MAX_KERR_SQUEEZING
from qpg_cli.optics.mesh import splitter_count
from qpg_cli.optics.sources import Layout

_WIDEST_SQUEEZING = 20.0


def write_parameters(path: Path, content: dict[str, Any]) -> None:
    """One line a key. Indenting every angle would be several times slower."""
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, default=np.ndarray.tolist, allow_nan=False)}"
        for key, value in content.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def write_model(path: Path, model: Model) -> None:
    affine = {"scale": model.scale, "shift": model.shift}
    header = {"assets": model.assets, "kind": model.kind}
    write_parameters(path, header | asdict(model.circuit) | {"affine": affine})


def read_model(path: Path) -> Model:
    """Raises ValueError, KeyError or TypeError where the file is not a whole, valid model."""
    stored = json.loads(path.read_bytes())
    assets = tuple(stored["assets"])
    if not assets or not all(isinstance(asset, str) for asset in assets):
        raise ValueError("assets must be names")
    scale = _numbers(stored["affine"], "scale", len(assets), np.finfo(float).tiny)
    shift = _numbers(stored["affine"], "shift", len(assets))
    return Model(assets, stored["kind"], _circuit(stored, len(assets)), scale, shift)


def _circuit(stored: dict[str, Any], modes: int) -> Circuit:
    if stored["ansatz"] not in ("pairs", "single", "tails"):
        raise ValueError(f"the ansatz {stored['ansatz']!r} is unknown")
    splitters, kappa = splitter_count(modes), _numbers(stored, "kappa", modes)
    ancillas = tuple(
        Ancilla(
            float(_numbers(ancilla, "squeezing", None, 0, _WIDEST_SQUEEZING)),
            _numbers(ancilla, "cross_kerr", modes),
        )
        for ancilla in stored["ancillas"]
    )
    if ancillas and stored["ansatz"] == "pairs":
        raise ValueError("ancillas drive single modes, not pairs")
    stretch = stored["stretch"] and Stretch(
        _numbers(stored["stretch"], "squeezing", modes, -_WIDEST_SQUEEZING, _WIDEST_SQUEEZING),
        _numbers(stored["stretch"], "angles", splitters),
    )
    most = MAX_KERR_SQUEEZING if kappa.any() or ancillas else _WIDEST_SQUEEZING
    return Circuit(
        ansatz=stored["ansatz"],
        squeezing=_numbers(
            stored, "squeezing", Layout.of(stored["ansatz"], modes).sources, 0, most
        ),
        phases=_numbers(stored, "phases", modes),
        kappa=kappa,
        angles=_numbers(stored, "angles", splitters),
        transmission=_numbers(stored, "transmission", modes, 0, 1),
        ancillas=ancillas,
        stretch=stretch,
    )


def _numbers(
    stored: dict[str, Any],
    key: str,
    count: int | None,
    lowest: float = -np.inf,
    highest: float = np.inf,
) -> Floats:
    values = np.array(stored[key], float)
    if values.shape != (() if count is None else (count,)):
        raise ValueError(f"{key} must hold {count or 1} numbers")
    if not (np.isfinite(values) & (values >= lowest) & (values <= highest)).all():
        raise ValueError(f"{key} holds a value that is out of range")
    return values
