"""`qpg train`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qpg_cli import progress
from qpg_cli.config.schema import Config
from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.families.fitting import Fitted, fit_model
from qpg_cli.families.registry import family
from qpg_cli.reporting.summaries import training_tables
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, new_run
from qpg_cli.store.trained import TrainedRun, training_span, write_trained
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import ConfigLike, as_config, inputs_of, origin_of

_UNUSED_SWEEP = "The sweep section was unused: this is one training. 'qpg sweep' runs its cells."


def train(
    config: ConfigLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    jobs: int = 1,
) -> Outcome:
    """Fit a circuit into a new run directory. `jobs` processes share the restarts."""
    source, config = config, as_config(config, overrides)
    notes = [_UNUSED_SWEEP] if config.sweep else []
    if "ansatz" not in config.circuit.model_fields_set:
        notes.append(ansatz_note(config))
    config = config.model_copy(update={"sweep": None})
    family(config.circuit.ansatz)  # an unknown one is refused before the data is fetched
    started = time.perf_counter()
    with progress.task("Reading the data"):
        dataset = load_dataset(config.data)
        origin = origin_of(source, config)
    read = time.perf_counter()
    fitted = fit_model(config, dataset, jobs)
    timings = {"read_seconds": read - started, "fit_seconds": time.perf_counter() - read}
    about = {"origin": origin, "timings": timings}
    run = stored_run(fitted, dataset, Path(runs_dir), None, inputs_of(source, config), about)
    summary = {"run": str(run.directory), **run.record["metrics"], "fit": run.record["fit"]}
    if (likelihood := fitted.fit.details.get("log_likelihood")) is not None:
        summary |= {"log_likelihood": likelihood, "log_likelihood_rows": "training"}
    summary["data"] = run.record["data"]
    return Outcome(summary, training_tables(run.record), [*fitted.fit.notes, *notes]).about(run)


def ansatz_note(config: Config) -> str:
    ansatz, reason = config.default_ansatz()
    return f"The ansatz is {ansatz}, because {reason}. circuit.ansatz chooses another."


def stored_run(
    fitted: Fitted,
    dataset: Dataset,
    runs_dir: Path,
    name: str | None = None,
    reads: Sequence[Path] = (),
    about: dict[str, Any] | None = None,
) -> TrainedRun:
    """A new run directory. `reads` are the inputs, and `about` is more for its record."""
    with new_run(runs_dir, name or fitted.config.name, "train", reads) as (directory, record):
        record |= training_record(fitted, dataset) | (about or {})
        config = fitted.config.model_copy(update={"name": directory.parent.name})
        with progress.task("Writing the run"):
            write_trained(directory, replace(fitted, config=config), dataset)
    return TrainedRun(directory, record)


def training_record(fitted: Fitted, dataset: Dataset) -> dict[str, Any]:
    """What `run.json` says about a training."""
    config, target, fit = fitted.config, fitted.target, fitted.fit
    restarts = [
        {
            "name": restart.name,
            "status": restart.status,
            "mse_full": restart.mse_full,
            "evaluations": len(restart.trace),
            "stopped_by": restart.stopped_by,
        }
        for restart in fit.restarts
    ]
    return {
        "data": dataset.summary() | {"sha256": dataset.fingerprint()},
        "training_span": training_span(dataset, config.data.holdout),
        "seeds": {"train": list(config.train.seeds), "sample": config.sample.seed},
        "fit": {
            "ansatz": fit.circuit.ansatz,
            "modes": fit.circuit.modes,
            "method": fit.method,
            "status": fit.status,
            **fit.details,
            "notes": list(fit.notes),
            "restarts": restarts,
        },
        "metrics": correlation_metrics(target, fit.circuit.correlation())
        | {"squeezing_db": fit.circuit.squeezing_db},
    }
