"""Changes to a trained run's settings, by `--set` or in its YAML file: honoured, or refused."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from qpg_cli.config.loading import split_override, with_overrides, with_values
from qpg_cli.config.schema import Config
from qpg_cli.config.sweep import flattened
from qpg_cli.config.validation import validated
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.errors import InputError
from qpg_cli.store.inputs import contents_checksum
from qpg_cli.store.trained import TrainedRun

OPEN_KEYS = ("sample", "evaluate")
_OF_OTHER_COMMANDS = ("name", "sweep", "backtest")
_DATA_PATH = "data.path"
# The other data keys only choose and read rows, which the rows' own hash speaks for.
_DATA_KEYS_OF_THE_FIT = ("data.holdout", "data.correlation")


def by_key(config: Config) -> dict[str, Any]:
    """Each setting under its dotted key, with the data's checksum for its path."""
    settings = config.model_dump(mode="json", exclude={*_OF_OTHER_COMMANDS, "evaluate"})
    evaluate = {f"evaluate.{k}": v for k, v in config.evaluate.model_dump(mode="json").items()}
    return dict(flattened(settings)) | evaluate | {_DATA_PATH: contents_checksum(config.data.path)}


def stated(config: Config) -> dict[str, Any]:
    """The settings that are not at their defaults."""
    defaults = by_key(Config(name=config.name))
    return {key: value for key, value in by_key(config).items() if value != defaults.get(key)}


def has_same_data(run: TrainedRun, data: DataConfig) -> bool:
    """Whether reading the data now gives the rows that the run was trained on."""
    with suppress(InputError):
        return bool(load_dataset(data).fingerprint() == run.record["data"]["sha256"])
    return False


def file_edits(run: TrainedRun, config: Config) -> dict[str, Any]:
    """The values in which a YAML file differs both from the run and from its earlier self.

    What `--set` changed at training is thus no edit. If the run did not come from a YAML file,
    keys that are left open, such as the ansatz, agree with whatever it chose.
    """
    now, trained, origin = by_key(config), by_key(run.config), run.record.get("origin", {})
    if "stated" in origin:
        before = by_key(Config(name=config.name)) | origin["stated"]
        edits = {key: value for key, value in now.items() if value != before.get(key)}
    else:
        edits = {key: value for key, value in now.items() if value is not None}
        if "ansatz" not in config.circuit.model_fields_set:
            del edits["circuit.ansatz"]
    edits = {key: value for key, value in edits.items() if value != trained.get(key)}
    reading = [key for key in edits if key.startswith("data.") and key not in _DATA_KEYS_OF_THE_FIT]
    path = config.data.path
    if path and not path.exists():  # the run has its own copy
        edits.pop(_DATA_PATH, None)
        if path.name != run.record["data"]["source"]:
            edits[_DATA_PATH] = path.name
    elif path and reading and has_same_data(run, config.data):
        edits = {key: value for key, value in edits.items() if key not in reading}
    return edits


def needing_training(keys: Sequence[str], open_keys: Sequence[str]) -> list[str]:
    return [key for key in keys if not any(_is_under(key, section) for section in open_keys)]


def _is_under(key: str, section: str) -> bool:
    return f"{key}.".startswith(f"{section}.")


def with_edits(
    run: TrainedRun, edits: dict[str, Any], overrides: Sequence[str], also_open: Sequence[str]
) -> Config:
    """The run's settings with a file's `edits`, and then `overrides` that need no training."""
    settings = with_values(run.settings.model_dump(mode="json"), list(edits.items()))
    config = validated(Config, with_overrides(settings, overrides))
    keys = [key for key, _ in map(split_override, overrides)]
    if closed := needing_training(keys, (*OPEN_KEYS, *also_open, *_OF_OTHER_COMMANDS)):
        # A script may repeat the options that it trained with.
        wanted, trained = by_key(config), by_key(run.config)
        asked = run.record.get("origin", {}).get("data", {})
        for key, value in wanted.items():
            is_repeated = value == trained.get(key) or (key in asked and value == asked[key])
            if needing_training([key], closed) or is_repeated:
                continue
            if key != _DATA_PATH or not has_same_data(run, config.data):
                raise InputError(
                    f"--set {key} cannot change the trained run {run.directory}. Train a new run "
                    "with it, or leave it out."
                )
    return config.model_copy(update={"name": run.config.name, "data": run.config.data})
