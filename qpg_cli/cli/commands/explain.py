from qpg_cli.cli.options import AsJson, Overrides, RunArgument, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    run: RunArgument,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Show what each layer and squeezer does, and what building the circuit takes."""
    from qpg_cli.workflows.explain import explain

    perform(lambda: explain(run, overrides or (), runs_dir), as_json)
