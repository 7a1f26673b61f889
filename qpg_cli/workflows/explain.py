"""`qpg explain`."""

from collections.abc import Sequence
from pathlib import Path

from qpg_cli import progress
from qpg_cli.evaluation.correlation import correlation_metrics
from qpg_cli.explanation.explanation import Explanation
from qpg_cli.reporting.explanation_sections import explanation_sections
from qpg_cli.reporting.explanation_tables import correlation_tables
from qpg_cli.reporting.memory_sections import memory_section, memory_summary
from qpg_cli.reporting.page import write_report
from qpg_cli.reporting.text_diagram import circuit_sketch
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run


def explain(
    run: RunLike, overrides: Sequence[str] = (), runs_dir: str | Path = DEFAULT_RUNS_DIR
) -> Outcome:
    """What each layer and source does. The same, with figures, goes to `explanation.html`."""
    run = open_run(run, runs_dir, overrides)
    config = run.settings
    model = run.model
    with progress.task("Explaining"):
        explanation = Explanation.of(
            model, run.target, run.dataset.split(run.config.data.holdout)[0]
        )
        sections = explanation_sections(explanation, config)
    remembered = {}
    if model.memory:
        with progress.task("Following shocks through the memory"):
            responses = model.memory.responses()
        sections = [memory_section(responses, model.day), *sections]
        remembered = {"memory": memory_summary(responses)}
    title = f"{run.config.name} {run.directory.resolve().name}, explained"
    page = write_report(run.directory, title, sections, "explanation.html")
    summary = {
        "report": str(page),
        **correlation_metrics(run.target, model.circuit.correlation()),
        "squeezing_db": model.circuit.squeezing_db,
        **explanation.summary(),
        **remembered,
    }
    return Outcome(
        summary,
        [*correlation_tables(explanation), *(table for part in sections for table in part.tables)],
        [paragraph for part in sections for paragraph in part.paragraphs],
        sketches=[circuit_sketch(model.circuit, model.assets)],
    ).about(run)
