"""A checksum of a model's numbers, to notice a change too small to show in its output."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from qpg_cli.model import Model


def model_fingerprint(model: Model) -> str:
    """The same for a model that was written and read back, however its file is laid out."""
    return _fingerprint((model.circuit.stored(), model.scale, model.shift))


def numbers_fingerprint(path: Path) -> str:
    """Of a JSON file's numbers, in its order: how format 1 vouched for its parameters."""
    return _fingerprint(json.loads(path.read_bytes()))


def _fingerprint(nested: Any) -> str:
    checksum = hashlib.sha256()
    for values in _numbers(nested):
        checksum.update((np.asarray(values, "<f8") + 0.0).tobytes())  # −0 counts as 0
    return checksum.hexdigest()


def _numbers(nested: Any) -> Iterator[Any]:
    if isinstance(nested, tuple | list | dict):
        for part in nested.values() if isinstance(nested, dict) else nested:
            yield from _numbers(part)
    elif not isinstance(nested, str | None):
        yield nested
