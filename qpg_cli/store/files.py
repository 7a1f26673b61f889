"""Files that appear whole or not at all."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qpg_cli.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path beside `path`, which takes its place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".partial-{secrets.token_hex(6)}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def checked_output(path: Path, suffixes: tuple[str, ...]) -> Path:
    """A user's `--out`. It may replace a file of theirs, but nothing that a run holds."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in {', '.join(suffixes)}; got {str(path)!r}.")
    if path.is_dir():
        raise InputError(f"--out is a folder: {path}. Name a file.")
    if path.exists() and any((folder / "run.json").is_file() for folder in path.resolve().parents):
        raise InputError(f"--out would replace {path}, which belongs to a run. Name a new file.")
    return path
