"""A checksum of a model's numbers, to notice a change too small to show in its output."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from qpg_cli.model import Model


def model_fingerprint(model: Model) -> str:
    """The same for a model that was written and read back, however its file is laid out."""
    checksum = hashlib.sha256()
    for values in _numbers((model.circuit.stored(), model.scale, model.shift)):
        checksum.update((np.asarray(values, "<f8") + 0.0).tobytes())  # −0 counts as 0
    return checksum.hexdigest()


def _numbers(nested: Any) -> Iterator[Any]:
    if isinstance(nested, tuple | list | dict):
        for part in nested.values() if isinstance(nested, dict) else nested:
            yield from _numbers(part)
    elif not isinstance(nested, str | None):
        yield nested
