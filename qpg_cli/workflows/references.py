"""What the CONFIG and RUN arguments refer to."""

import re
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from qpg_cli.config.loading import load_config, split_override, with_overrides
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.errors import InputError
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE
from qpg_cli.resources import builtin_configs
from qpg_cli.store.listing import cells_in
from qpg_cli.store.runs import CELLS_FOLDER, VERSION, latest_trained, versions
from qpg_cli.store.trained import PARAMETERS_FILE, TrainedRun

ConfigLike = Config | str | Path
RunLike = TrainedRun | str | Path


def as_config(config: ConfigLike, overrides: Sequence[str] = ()) -> Config:
    if not isinstance(config, Config):
        return load_config(config, overrides)
    return validated(Config, with_overrides(config.model_dump(mode="json"), overrides))


def open_run(run: RunLike, runs_dir: str | Path, overrides: Sequence[str] = ()) -> TrainedRun:
    """A run directory; or the latest trained run of a config, a name or a folder of versions."""
    if isinstance(run, TrainedRun):
        return run
    path, runs_dir = Path(run), Path(runs_dir)
    if path.name == CONFIG_FILE and (path.parent / RECORD_FILE).exists():
        path = path.parent
    if path.is_dir() and _is_run_directory(path):
        return _opened(path)
    is_version = re.fullmatch(r"v\d+" if path.parent.name else VERSION, path.name)  # "demo/v1" too
    if not path.exists() and (is_version or path.parent.name == CELLS_FOLDER):
        if (runs_dir / path).is_dir():
            return _opened(runs_dir / path)
        raise InputError(f"There is no run directory {path}. 'qpg list' shows the runs.")
    if path.is_dir() and versions(path):
        folder = path
    elif not path.exists() and str(run) not in builtin_configs() and versions(runs_dir / path):
        folder = runs_dir / path
    else:
        folder = runs_dir / load_config(run, overrides).name
    latest = latest_trained(folder)
    if latest is None:
        for directory in versions(folder)[-1:]:
            _refuse_sweep(directory)
        raise InputError(f"There is no trained run in {folder}. Make one with: qpg train {run}")
    return TrainedRun.open(latest)


def _opened(directory: Path) -> TrainedRun:
    _refuse_sweep(directory)
    return TrainedRun.open(directory)


def _refuse_sweep(directory: Path) -> None:
    if cells := cells_in(directory):
        raise InputError(f"{directory} is a sweep. Name one of its cells, such as {cells[0]}.")


def _is_run_directory(path: Path) -> bool:
    has_files = any((path / file).exists() for file in (RECORD_FILE, PARAMETERS_FILE))
    return has_files or bool(VERSION.fullmatch(path.resolve().name))


def adjusted_config(
    run: TrainedRun, overrides: Sequence[str], open_keys: tuple[str, ...]
) -> Config:
    """The run's config with the overrides. Only keys that start with `open_keys` may differ."""
    config = as_config(run.config, overrides)
    for key, _ in map(split_override, overrides):
        if key == "name" or f"{key}.".startswith((*open_keys, "sweep.")):
            continue
        wanted = attrgetter(key)(config)
        is_same_file = key == "data.path" and wanted and wanted.name == run.record["data"]["source"]
        if wanted != attrgetter(key)(run.config) and not is_same_file:
            raise InputError(
                f"--set {key} cannot change the trained run {run.directory}. Train a new run "
                "with it, or leave it out."
            )
    return config
