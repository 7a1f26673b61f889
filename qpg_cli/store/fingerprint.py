"""How format 1 vouched for its parameters: a checksum of their numbers, in the file's order."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np


def numbers_fingerprint(path: Path) -> str:
    numbers = np.fromiter(_numbers(json.loads(path.read_bytes())), "<f8")
    return hashlib.sha256((numbers + 0.0).tobytes()).hexdigest()  # −0 counts as 0


def _numbers(nested: Any) -> Iterator[float]:
    if isinstance(nested, list | dict):
        for part in nested.values() if isinstance(nested, dict) else nested:
            yield from _numbers(part)
    elif not isinstance(nested, str | None):
        yield nested
