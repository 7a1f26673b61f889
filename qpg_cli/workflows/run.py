"""`qpg run`."""

from collections.abc import Sequence
from pathlib import Path

from qpg_cli.optics.circuit import NoSampler
from qpg_cli.store.runs import DEFAULT_RUNS_DIR
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.evaluate import evaluate
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import ConfigLike
from qpg_cli.workflows.sample import sample
from qpg_cli.workflows.train import train


def run(
    config: ConfigLike,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    jobs: int = 1,
) -> Outcome:
    """Fetch, train, sample and evaluate."""
    trained = train(config, overrides, runs_dir, jobs)
    stored = TrainedRun.open(Path(trained.summary["run"]))
    try:
        sampled = sample(stored)
    except NoSampler as reason:
        sampled = Outcome({"no_samples": str(reason)}, [], [f"No samples were drawn. {reason}"])
    evaluated = evaluate(stored)
    return Outcome(
        trained.summary | sampled.summary | evaluated.summary,
        [*evaluated.tables, *sampled.tables],
        [*trained.notes, *sampled.notes, *evaluated.notes],
    ).about(stored)
