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
    """Fetch, train, sample and evaluate."""
    from qpg_cli.workflows.run import run

    perform(lambda: run(config, overrides or (), runs_dir, jobs), as_json)
