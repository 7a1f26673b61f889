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
    """Forecast each day from earlier days, and test the VaR. Run it again to resume."""
    from qpg_cli.workflows.backtest import backtest

    perform(lambda: backtest(config, overrides or (), runs_dir, jobs, scheduler), as_json)
