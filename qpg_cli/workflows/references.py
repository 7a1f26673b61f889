"""What the CONFIG and RUN arguments refer to."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any

from qpg_cli.config.loading import load_config, locate, split_override, with_overrides
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.errors import InputError
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE
from qpg_cli.resources import builtin_configs
from qpg_cli.store.inputs import contents_checksum
from qpg_cli.store.listing import cells_in, inspect
from qpg_cli.store.runs import (
    CELLS_FOLDER,
    VERSION,
    changed_file,
    damaged,
    read_record,
    reading,
    trainings,
    versions,
)
from qpg_cli.store.trained import DATA_FILE, PARAMETERS_FILE, TrainedRun, stored_settings
from qpg_cli.workflows import edits

ConfigLike = Config | str | Path
RunLike = TrainedRun | str | Path


def as_config(config: ConfigLike, overrides: Sequence[str] = ()) -> Config:
    if isinstance(config, Config):
        return validated(
            Config, with_overrides(config.model_dump(mode="json", exclude_unset=True), overrides)
        )
    if directory := _run_directory(locate(config)):
        return validated(Config, with_overrides(_undamaged_settings(directory), overrides))
    return load_config(config, overrides)


def _undamaged_settings(directory: Path) -> dict[str, Any]:
    record = read_record(directory)
    if record["command"] == "train" and record["status"] == "complete":
        TrainedRun.open(directory)
    with reading(directory, RECORD_FILE):  # running a sweep again mends its other files
        fault = changed_file(directory, record, (CONFIG_FILE, DATA_FILE))
    if fault:
        raise damaged(directory, fault)
    return stored_settings(directory, record)


def inputs_of(source: ConfigLike, config: Config) -> list[Path]:
    """The files and folders that the argument `source` reads, if its settings are `config`."""
    paths = [None if isinstance(source, Config) else locate(source), config.data.path]
    return list(dict.fromkeys(path for path in paths if path))


def origin_of(source: ConfigLike, config: Config) -> dict[str, Any]:
    """What lets a data file, or a YAML file as it now stands, name the run that is made from it."""
    origin = {"data": {k: v for k, v in edits.stated(config).items() if k.startswith("data.")}}
    if not isinstance(source, Config) and _is_yaml(path := locate(source)):
        with suppress(InputError):  # it may be valid only with its --set options
            origin["stated"] = edits.stated(load_config(path))
    return origin


def open_run(
    run: RunLike,
    runs_dir: str | Path,
    overrides: Sequence[str] = (),
    also_open: Sequence[str] = (),
) -> TrainedRun:
    """The run that a RUN argument names, with the user's edits in its `settings`.

    Edits come from `overrides`, and from the YAML file if RUN is one. Those to `sample` and
    `evaluate` keys are honoured, as are overrides under `also_open`. Any other is refused.
    """
    edited: dict[str, Any] = {}
    if isinstance(run, TrainedRun):
        opened = copy(run)
    elif directory := _by_directory_or_name(run, Path(runs_dir), overrides):
        _refuse_sweep(directory)
        opened = TrainedRun.open(directory)
    else:
        config = load_config(run, overrides)
        if _is_yaml(locate(run)):
            opened, edited = _by_yaml(run, config, Path(runs_dir), overrides)
        else:
            opened = _by_data(run, config, Path(runs_dir), overrides)
        opened.named_by = tuple(inputs_of(run, config))
    if edited or overrides:
        opened.edited = edits.with_edits(opened, edited, overrides, also_open)
    return opened


def describes_the_file(override: str) -> bool:
    """Whether a `--set` is about the file of `--on`, rather than about the run."""
    key, _ = split_override(override)
    return key.startswith("data.") and key not in ("data.path", "data.assets", "data.holdout")


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def _run_directory(path: Path) -> Path | None:
    directory = path.parent if path.name == CONFIG_FILE else path
    return directory if (directory / RECORD_FILE).is_file() else None


def _by_directory_or_name(run: str | Path, runs_dir: Path, overrides: Sequence[str]) -> Path | None:
    """None for a YAML file, or a file or folder of data."""
    path = Path(run).expanduser()
    if directory := _run_directory(path):
        return directory
    if path.is_dir() and ((path / PARAMETERS_FILE).exists() or VERSION.fullmatch(path.name)):
        return path
    is_version = re.fullmatch(r"v\d+" if path.parent.name else VERSION, path.name)  # "demo/v1" too
    if not path.exists() and (is_version or path.parent.name == CELLS_FOLDER):
        if (runs_dir / path).is_dir():
            return runs_dir / path
        raise InputError(f"There is no run directory {path}. 'qpg list' shows the runs.")
    if path.is_dir() and versions(path):
        return next(_trainings(path, run))
    if str(run) in builtin_configs() and not path.is_file():
        return next(_trainings(runs_dir / load_config(run, overrides).name, run))
    if str(run) == path.name and not path.is_file() and versions(runs_dir / path):
        latest = next(_trainings(runs_dir / path, run))
        # A folder that happens to have the run's name is not its data.
        if not path.is_dir() or TrainedRun.open(latest).record["data"]["source"] != path.name:
            return latest
    return None


def _trainings(folder: Path, run: str | Path) -> Iterator[Path]:
    """Newest first, and at least one."""
    if next(trainings(folder), None) is None:
        for directory in versions(folder)[-1:]:
            _refuse_sweep(directory)
        raise InputError(f"There is no trained run in {folder}. Make one with: qpg train {run}")
    return (directory for directory, _ in trainings(folder))


def _refuse_sweep(directory: Path) -> None:
    if cells := cells_in(directory):
        raise InputError(f"{directory} is a sweep. Name one of its cells, such as {cells[0]}.")


def _by_yaml(
    file: str | Path, config: Config, runs_dir: Path, overrides: Sequence[str]
) -> tuple[TrainedRun, dict[str, Any]]:
    """The latest run that the file still describes, and the file's edits to it."""
    replaced = [key for key, _ in map(split_override, overrides)]
    refusals: list[tuple[list[str], Path]] = []
    for directory in _trainings(runs_dir / config.name, file):
        if refusals and inspect(directory).status == "damaged":
            break
        run = TrainedRun.open(directory)
        edited = edits.file_edits(run, config)
        if not (closed := edits.needing_training(list(edited), (*edits.OPEN_KEYS, *replaced))):
            return run, {key: value for key, value in edited.items() if key not in replaced}
        refusals.append((closed, directory))
    closed, directory = min(refusals, key=lambda refusal: len(refusal[0]))
    named = ", ".join(closed).replace("data.path", "the data in data.path")
    raise InputError(
        f"{file} differs from the trained run {directory} in {named}, which needs a new "
        f"training. Run 'qpg train {file}', or name {directory} to use it as it is."
    )


def _by_data(
    file: str | Path, config: Config, runs_dir: Path, overrides: Sequence[str]
) -> TrainedRun:
    """The latest run, of any name unless one is set, that was trained from these contents."""
    wanted, own = contents_checksum(locate(file)), runs_dir / config.name

    def latest_in(folder: Path) -> list[tuple[str, Path]]:
        for directory, record in trainings(folder):
            with reading(directory, RECORD_FILE):
                is_old = record["format_version"] == 1 and folder == own
                found = record.get("origin", {}).get("data", {}).get("data.path")
            if (wanted and found == wanted) or (is_old and _gives_its_rows(directory, config)):
                return [(str(record["created"]), directory)]
        return []

    matches = latest_in(own)
    if not any(key == "name" for key, _ in map(split_override, overrides)):
        for folder in runs_dir.glob("*"):
            with suppress(InputError):
                matches += latest_in(folder) if folder != own else []
    if not matches:
        earlier = next(_trainings(own, file))
        raise InputError(
            f"No run in {runs_dir} was trained from {file} as it now stands. Run "
            f"'qpg train {file}', or name a run, such as {earlier}."
        )
    return TrainedRun.open(max(matches)[1])


def _gives_its_rows(directory: Path, config: Config) -> bool:
    """Format 1 has no checksum of the file, so the file is read again."""
    run = TrainedRun.open(directory)
    chosen = {key: getattr(run.config.data, key) for key in ("assets", "start", "end", "kind")}
    chosen["column"] = run.record["data"].get("field")
    return edits.has_same_data(run, config.data.model_copy(update=chosen))
