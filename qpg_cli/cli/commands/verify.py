from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Overrides, RunArgument, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    run: RunArgument,
    simulator: Annotated[
        str | None, typer.Option(help="piquasso or strawberryfields. Default: all installed.")
    ] = None,
    tolerance: Annotated[float, typer.Option(help="The largest deviation that passes.")] = 1e-9,
    every_gate: Annotated[
        bool, typer.Option("--every-gate", help="Replay even a wide mesh gate by gate. Slow.")
    ] = False,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Replay a run's circuit in Piquasso and Strawberry Fields, and compare."""
    from qpg_cli.workflows.verify import verify

    options = (simulator, tolerance, every_gate)
    perform(lambda: verify(run, overrides or (), runs_dir, *options), as_json)
