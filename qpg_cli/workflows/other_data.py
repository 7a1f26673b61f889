"""The file that `qpg evaluate --on` scores."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qpg_cli.config.data import DataConfig
from qpg_cli.config.loading import split_override, with_overrides
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.errors import InputError
from qpg_cli.store.trained import TrainedRun

_OF_THE_RUN = ("data.path", "data.assets", "data.holdout")
_KIND_FAMILIES = {"prices": "returns", "returns": "returns", "values": "values"}


def describes_the_file(override: str) -> bool:
    key, _ = split_override(override)
    return key.startswith("data.") and key not in _OF_THE_RUN


def read_other(run: TrainedRun, path: Path, overrides: Sequence[str]) -> Dataset:
    """The run's assets from `path`, in the run's order, over all of the file's own dates."""
    if not path.exists():
        raise InputError(f"--on is {path}, and there is no such file or folder.")
    settings = _settings(run, path, overrides)
    families = {_KIND_FAMILIES.get(kind) for kind in (settings.kind, run.model.kind)}
    if families == {"returns", "values"}:
        raise InputError(
            f"The run was trained on {run.model.kind}, so it cannot score {settings.kind}. "
            "Leave out --set data.kind."
        )
    dataset, field = load_dataset(settings), run.record["data"]["field"]
    if field and not settings.column and dataset.reading.column not in (None, field):
        # A file that lacks the run's field has only the one that it was just read by.
        with suppress(InputError):
            return load_dataset(settings.model_copy(update={"column": field}))
    return dataset


def _settings(run: TrainedRun, path: Path, overrides: Sequence[str]) -> DataConfig:
    data = {"path": path, "assets": run.model.assets, "kind": run.model.kind}
    chosen = with_overrides({"name": run.config.name, "data": data}, overrides)
    settings = validated(Config, chosen).data
    # A script may repeat the options that it trained with. Those dates are the run's own.
    repeated = [k for k in ("start", "end") if getattr(settings, k) == getattr(run.config.data, k)]
    return settings.model_copy(update=dict.fromkeys(repeated))
