from qpg_cli.cli.options import AsJson, ConfigArgument, Jobs, Overrides, RunsDir, Scheduler
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    config: ConfigArgument,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Train a grid of settings or rolling windows. Run it again to resume."""
    from qpg_cli.workflows.sweep import sweep

    perform(
        lambda: sweep(config, overrides or (), runs_dir, jobs, scheduler), as_json, most_rows=40
    )
