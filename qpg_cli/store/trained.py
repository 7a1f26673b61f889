"""The files of a trained run: writing them, and opening them again."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from qpg_cli.config.loading import raw_settings, to_yaml
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.datasets.dataset import Dataset, Reading
from qpg_cli.datasets.flaws import Flaw
from qpg_cli.errors import InputError
from qpg_cli.families.fitting import Fitted
from qpg_cli.files.atomic import write_text
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE
from qpg_cli.files.tables import read_table, write_matrix, write_table
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.store.fingerprint import numbers_fingerprint
from qpg_cli.store.listing import inspect
from qpg_cli.store.migrations import migrated
from qpg_cli.store.parameters import read_model, write_model, write_parameters
from qpg_cli.store.runs import damaged, read_record, reading
from qpg_cli.training.problem import Fit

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


def write_inputs(directory: Path, config: Config, dataset: Dataset) -> None:
    """The stored config reads the stored data, so a copy of the run trains again anywhere."""
    data = config.data.for_stored_table(Path(DATA_FILE), dataset)
    settings = config.model_copy(update={"data": data}).model_dump(mode="json", exclude_none=True)
    write_text(directory / CONFIG_FILE, to_yaml(settings))
    write_dataset(directory / DATA_FILE, dataset)


def write_trained(directory: Path, fitted: Fitted, dataset: Dataset) -> None:
    model, target = fitted.model, fitted.target
    write_inputs(directory, fitted.config, dataset)
    write_model(directory / PARAMETERS_FILE, model)
    write_matrix(directory / TARGET_FILE, model.assets, target)
    write_matrix(directory / GENERATED_FILE, model.assets, model.circuit.correlation())
    for restart in fitted.fit.restarts:
        folder = directory / "restarts" / restart.name
        write_parameters(folder / PARAMETERS_FILE, restart.circuit.stored())
        evaluations = range(1, len(restart.trace) + 1)
        write_table(
            folder / "trace.csv", ["evaluation", "loss", "mse_full"], evaluations, restart.trace
        )


def training_span(dataset: Dataset, holdout: float) -> dict[str, Any]:
    """The first and last date that a training saw, and its observations. None where unknown."""
    training, _ = dataset.split(holdout)
    dates = dataset.observation_dates
    if training is None or dates is None or dataset.dates is None:
        return {"start": None, "end": None, "rows": None if training is None else len(training)}
    end = dates[len(training) - 1]
    return {"start": str(dataset.dates[0]), "end": str(end), "rows": len(training)}


def stored_settings(directory: Path, record: dict[str, Any]) -> dict[str, Any]:
    """A run's config as text, in today's format."""
    with reading(directory, CONFIG_FILE) as path:
        return migrated(CONFIG_FILE, raw_settings(path), record["format_version"])


@dataclass
class TrainedRun:
    """A finished, undamaged training. Each file is read when it is first needed.

    `config` is what it was trained with, and `settings` is that with the user's `edited` keys.
    `named_by` holds the files through which the user named it.
    """

    directory: Path
    record: dict[str, Any]
    edited: Config | None = None
    named_by: tuple[Path, ...] = ()

    @classmethod
    def open(cls, directory: Path) -> "TrainedRun":
        record = read_record(directory)
        if record["command"] != "train":
            raise InputError(
                f"{directory} holds the output of qpg {record['command']}, not a trained circuit. "
                "'qpg list' shows the runs."
            )
        if (entry := inspect(directory)).status == "damaged":
            raise damaged(directory, entry.note)
        if record["status"] != "complete":
            raise InputError(
                f"The run {directory} is not complete: its status is {entry.status!r}. Train again."
            )
        run = cls(directory, record)
        if record["format_version"] == 1:
            run._check_without_checksums()
        return run

    def _check_without_checksums(self) -> None:
        """Format 1 kept only its files' sizes, and hashes of the numbers in two of them."""
        with reading(self.directory, PARAMETERS_FILE) as path:
            fingerprint = numbers_fingerprint(path)
        if fingerprint != self.record.get("parameters_sha256"):
            raise damaged(self.directory, f"{PARAMETERS_FILE} has been edited")
        if self.dataset.fingerprint() != self.record["data"].get("sha256"):
            raise damaged(self.directory, f"{DATA_FILE} has been edited")
        if not np.allclose(self.dataset.target(self.config.data.holdout), self.target, 0, 1e-12):
            raise damaged(self.directory, f"{TARGET_FILE} or {CONFIG_FILE} has been edited")

    @cached_property
    def config(self) -> Config:
        settings = stored_settings(self.directory, self.record)
        with reading(self.directory, CONFIG_FILE):
            return validated(Config, settings)

    @property
    def settings(self) -> Config:
        return self.edited or self.config

    @cached_property
    def span(self) -> dict[str, Any]:
        stored = self.record.get("training_span")
        return stored or training_span(self.dataset, self.config.data.holdout)

    @property
    def description(self) -> str:
        """Its training and, with memory, the day that its circuit is for."""
        day = self.record["fit"].get("day")
        return f"{self.training}; the circuit of {day}" if day else self.training

    @property
    def training(self) -> str:
        """Such as "tails, trained on prices.csv from 2020-01-02 to 2020-12-31 (252 rows)"."""
        with reading(self.directory, RECORD_FILE):
            text = f"{self.record['fit']['ansatz']}, trained on {self.record['data']['source']}"
        if self.span["start"]:
            text += f" from {self.span['start']} to {self.span['end']}"
        text += f" ({self.span['rows']:,} rows)" if self.span["rows"] else " (a matrix)"
        return text + ", with memory" * ("day" in self.record["fit"])

    @cached_property
    def model(self) -> Model:
        with reading(self.directory, PARAMETERS_FILE) as path:
            return read_model(path)

    @cached_property
    def dataset(self) -> Dataset:
        """All the rows that were read, held-out ones included."""
        kind = self.model.kind
        with reading(self.directory, DATA_FILE) as path:
            header, labels, values = read_table(path, has_holes=True)
            flaws = tuple(Flaw(**flaw) for flaw in self.record["data"].get("flaws", ()))
            dates = np.array(labels, "datetime64") if header[0] == "Date" else None
            read = Reading(self.record["data"]["source"], self.record["data"]["field"], flaws=flaws)
            return Dataset(tuple(header[1:]), dates, values, kind, read)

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

    def fitted(self) -> Fitted:
        """As its training returned it, but for the restarts."""
        fit, circuit = dict(self.record["fit"]), self.model.circuit
        method, status, notes = fit.pop("method"), fit.pop("status"), tuple(fit.pop("notes"))
        return Fitted(
            self.settings, self.model, self.target, Fit(circuit, method, status, fit, notes)
        )

    def traces(self, column: Literal["loss", "mse_full"] = "mse_full") -> dict[str, Floats]:
        """The loss or MSE_full at each function evaluation, by restart."""
        with reading(self.directory, RECORD_FILE):
            names = [restart["name"] for restart in self.record["fit"]["restarts"]]
        traces = {}
        for name in names:
            with reading(self.directory, f"restarts/{name}/trace.csv") as path:
                traces[name] = read_table(path)[2][:, ("loss", "mse_full").index(column)]
        return traces
