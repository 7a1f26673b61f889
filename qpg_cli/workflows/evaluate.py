"""`qpg evaluate`."""

from collections.abc import Sequence
from pathlib import Path

from qpg_cli import progress
from qpg_cli.datasets.dataset import check_observations
from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.evaluation.marginal_comparison import compare_marginals
from qpg_cli.reporting.fit_sections import correlation_section, marginal_section, training_section
from qpg_cli.reporting.page import write_report
from qpg_cli.store.files import write_json
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, digest
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, adjusted_config, open_run


def evaluate(
    run: RunLike, overrides: Sequence[str] = (), runs_dir: str | Path = DEFAULT_RUNS_DIR
) -> Outcome:
    """Write metrics, plots and a report. Other settings than the run's get their own folder."""
    run = open_run(run, runs_dir, overrides)
    config = adjusted_config(run, overrides, ("sample.", "evaluate."))
    model, generated = run.model, run.model.circuit.correlation()
    training, _ = run.dataset.split(config.data.holdout)
    metrics = correlation_metrics(run.target, generated)
    metrics["squeezing_db"] = model.circuit.squeezing_db
    with progress.task("Evaluating"):
        sections = [
            training_section(run.record, run.traces()),
            correlation_section(run.target, generated, model.assets, metrics),
        ]
        if training is not None:
            rows = training[: int(len(training) * config.evaluate.marginal_fraction + 1e-9)]
            check_observations(rows, model.assets, "within evaluate.marginal_fraction")
            bins = config.evaluate.bins
            marginals = compare_marginals(
                model, rows, config.sample.shots, config.sample.seed, bins
            )
            metrics |= marginals.metrics
            sections.append(marginal_section(marginals, model.assets, bins))

    settings = config.model_dump(mode="json", include={"sample", "evaluate"})
    folder = run.directory
    if (config.sample, config.evaluate) != (run.config.sample, run.config.evaluate):
        folder = folder / "evaluations" / digest(settings)
    report = write_report(folder, f"{run.config.name} {run.directory.resolve().name}", sections)
    write_json(folder / "metrics.json", metrics | {"settings": settings})
    return Outcome(
        {"run": str(run.directory), "report": str(report), **metrics},
        [table for section in sections for table in section.tables],
    )
