"""Files that appear whole or not at all."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from qpg_cli.errors import InputError

PARTIAL = ".partial-"
_FLUSHING_THREADS = 8


def temporary_beside(path: Path) -> Path:
    return path.with_name(PARTIAL + os.urandom(6).hex())


def check_writable(path: Path) -> None:
    """A rename would replace even a read-only file."""
    if path.is_file() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"{path} is read-only. Make it writable, or write elsewhere.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path beside `path`, which takes its place if the block succeeds."""
    check_writable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = temporary_beside(path)
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)  # a full disk names no file
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any, durable: bool = False) -> None:
    """A `durable` file is on the disk itself when this returns."""
    with replacing(path) as temporary:
        temporary.write_bytes(json.dumps(content, indent=1, allow_nan=False).encode() + b"\n")
        if durable:
            flush(temporary)
    if durable:
        flush(path.parent)


def flush(path: str | Path) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    is_folder = Path(path).is_dir()
    # Not every system can flush a folder, and there the files' own flush is all there is.
    with suppress(OSError) if is_folder else nullcontext():
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def flush_tree(directory: Path) -> None:
    """Several at a time, because the disk serves simultaneous flushes together."""
    from concurrent.futures import ThreadPoolExecutor

    def flush_folder(listing: tuple[str, list[str], list[str]]) -> None:
        folder, _, files = listing
        for name in (*files, "."):
            with suppress(FileNotFoundError):  # another command's temporary file
                flush(Path(folder, name))

    with ThreadPoolExecutor(_FLUSHING_THREADS) as pool:
        list(pool.map(flush_folder, os.walk(directory)))
