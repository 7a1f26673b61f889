"""Where a user's `--out` may go."""

from pathlib import Path

from qpg_cli.errors import InputError


def checked_output(path: Path, suffixes: tuple[str, ...]) -> Path:
    """A user's `--out`. It may replace a file of theirs, but nothing that a run holds."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in {', '.join(suffixes)}; got {str(path)!r}.")
    if path.is_dir():
        raise InputError(f"--out is a folder: {path}. Name a file.")
    if path.exists() and any((folder / "run.json").is_file() for folder in path.resolve().parents):
        raise InputError(f"--out would replace {path}, which belongs to a run. Name a new file.")
    return path
