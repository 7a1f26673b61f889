from qpg_cli.cli.options import AsJson, Overrides, RunArgument, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    run: RunArgument,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Write a run's metrics, plots and report."""
    from qpg_cli.workflows.evaluate import evaluate

    perform(lambda: evaluate(run, overrides or (), runs_dir), as_json)
