"""Where a user's `--out` may go."""

from collections.abc import Iterable
from pathlib import Path

from qpg_cli.errors import InputError
from qpg_cli.files.atomic import check_writable
from qpg_cli.files.names import RECORD_FILE
from qpg_cli.store.inputs import files_of, has_read, is_table
from qpg_cli.store.trained import TrainedRun


def checked_output(
    path: str | Path,
    suffixes: tuple[str, ...],
    run: TrainedRun | None = None,
    reads: Iterable[str | Path | None] = (),
    option: str = "--out",
) -> Path:
    """A path that may replace an earlier output, but nothing that a run holds and no input.

    The inputs are all that `run` has ever read, and the files and folders in `reads`.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option} must end in {', '.join(suffixes)}; got {str(path)!r}.")
    if path.is_dir():
        raise InputError(f"{option} is a folder: {path}. Name a file.")
    inputs = [Path(read).expanduser() for read in (*reads, *(run.named_by if run else ())) if read]
    if path.exists():
        if any((folder / RECORD_FILE).is_file() for folder in path.resolve().parents):
            raise InputError(
                f"{option} would replace {path}, which belongs to a run. Name a new file."
            )
        if _is_input(path, run, [*inputs, *(file for read in inputs for file in files_of(read))]):
            raise InputError(
                f"{option} would replace {path}, an input of this command or its run. "
                "Name another file."
            )
        check_writable(path)
    if path.parent.is_dir() and _is_input(path.parent, run, inputs) and is_table(path):
        raise InputError(
            f"{option} would add {path.name} to the data in the folder {path.parent.resolve()}. "
            "Write it to another folder."
        )
    return path


def _is_input(path: Path, run: TrainedRun | None, inputs: list[Path]) -> bool:
    if any(read.exists() and path.samefile(read) for read in inputs):
        return True
    # A run's config.yaml or data.csv stands for the files that the run was made from.
    if any(has_read(folder, path) for folder in {read.parent for read in inputs} | {*inputs}):
        return True
    if run is None:
        return False
    names = (path.name, path.resolve().name)
    # Format 1 kept only the name of its data.
    is_namesake = run.record["format_version"] == 1 and run.record["data"]["source"] in names
    return is_namesake or has_read(run.directory, path)
