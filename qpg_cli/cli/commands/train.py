from qpg_cli.cli.options import AsJson, ConfigArgument, Jobs, Overrides, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    config: ConfigArgument,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Fit a circuit into a new run directory."""
    from qpg_cli.workflows.train import train

    perform(lambda: train(config, overrides or (), runs_dir, jobs), as_json)
