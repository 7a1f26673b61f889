"""The files of a trained run: writing them, and opening them again."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from qpg_cli.config.loading import load_config, to_yaml
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.errors import InputError
from qpg_cli.files.atomic import write_text
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE
from qpg_cli.files.tables import read_table, write_matrix, write_table
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.store.parameters import read_model, write_model, write_parameters
from qpg_cli.store.runs import read_record, reading
from qpg_cli.training.problem import Restart

DATA_FILE = "data.csv"
PARAMETERS_FILE = "parameters.json"
TARGET_FILE = "correlation_target.csv"
GENERATED_FILE = "correlation_model.csv"


def write_dataset(path: Path, dataset: Dataset) -> None:
    if dataset.kind == "correlation":
        write_matrix(path, dataset.assets, dataset.values)
    elif dataset.dates is None:
        write_table(path, ["Row", *dataset.assets], range(1, dataset.rows + 1), dataset.values)
    else:
        labels = np.datetime_as_string(dataset.dates).tolist()
        write_table(path, ["Date", *dataset.assets], labels, dataset.values)


def write_trained(
    directory: Path,
    config: Config,
    dataset: Dataset,
    model: Model,
    target: Floats,
    restarts: tuple[Restart, ...],
) -> None:
    """The stored config reads the stored data, so a copy of the run trains again anywhere."""
    data = config.data.for_stored_table(Path(DATA_FILE), dataset.assets)
    settings = config.model_copy(update={"data": data}).model_dump(mode="json", exclude_none=True)
    write_text(directory / CONFIG_FILE, to_yaml(settings))
    write_dataset(directory / DATA_FILE, dataset)
    write_model(directory / PARAMETERS_FILE, model)
    write_matrix(directory / TARGET_FILE, model.assets, target)
    write_matrix(directory / GENERATED_FILE, model.assets, model.circuit.correlation())
    for restart in restarts:
        folder = directory / "restarts" / restart.name
        write_parameters(folder / PARAMETERS_FILE, asdict(restart.circuit))
        evaluations = range(1, len(restart.trace) + 1)
        write_table(
            folder / "trace.csv", ["evaluation", "loss", "mse_full"], evaluations, restart.trace
        )


@dataclass(frozen=True)
class TrainedRun:
    """A finished training. Each file is read, and checked, when it is first needed."""

    directory: Path
    record: dict[str, Any]

    @classmethod
    def open(cls, directory: Path) -> "TrainedRun":
        record = read_record(directory)
        if record["command"] != "train":
            raise InputError(
                f"{directory} holds the output of qpg {record['command']}, not a trained circuit."
            )
        if record["status"] != "complete":
            raise InputError(
                f"The run {directory} is not complete: its status is {record['status']!r}. "
                "Train again."
            )
        with reading(directory, RECORD_FILE):
            for key in ("data", "fit", "metrics"):
                if not isinstance(record[key], dict):
                    raise ValueError(f"{key} is not a section")
        return cls(directory, record)

    @cached_property
    def config(self) -> Config:
        with reading(self.directory, CONFIG_FILE) as path:
            return load_config(path)

    @cached_property
    def model(self) -> Model:
        with reading(self.directory, PARAMETERS_FILE) as path:
            return read_model(path)

    @cached_property
    def dataset(self) -> Dataset:
        """All the rows that were read, held-out ones included."""
        kind = self.model.kind
        with reading(self.directory, DATA_FILE) as path:
            header, labels, values = read_table(path)
            dates = np.array(labels, "datetime64") if header[0] == "Date" else None
            dataset = Dataset(tuple(header[1:]), dates, values, kind)
            if dataset.fingerprint() != self.record["data"]["sha256"]:
                raise ValueError("it has changed since training")
            return dataset

    @cached_property
    def target(self) -> Floats:
        return self._matrix(TARGET_FILE)

    @cached_property
    def stored_correlation(self) -> Floats:
        """The circuit's correlation matrix as it was at training."""
        return self._matrix(GENERATED_FILE)

    def _matrix(self, file: str) -> Floats:
        assets = list(self.model.assets)
        with reading(self.directory, file) as path:
            header, labels, values = read_table(path)
            if not header[1:] == labels == assets:
                raise ValueError("its assets are not the circuit's")
            return values

    def traces(self, column: Literal["loss", "mse_full"] = "mse_full") -> dict[str, Floats]:
        """The loss or MSE_full at each function evaluation, by restart."""
        with reading(self.directory, RECORD_FILE):
            names = [restart["name"] for restart in self.record["fit"]["restarts"]]
        traces = {}
        for name in names:
            with reading(self.directory, f"restarts/{name}/trace.csv") as path:
                traces[name] = read_table(path)[2][:, ("loss", "mse_full").index(column)]
        return traces

    def claim(self, file: str, settings: dict[str, Any]) -> bool:
        """Label a result's usual place with its settings, unless other settings already hold it."""
        label = self.directory / file
        text = json.dumps(settings, indent=1) + "\n"
        try:
            with label.open("x", encoding="utf-8") as created:
                created.write(text)
        except FileExistsError:
            return label.read_bytes() == text.encode()
        return True
