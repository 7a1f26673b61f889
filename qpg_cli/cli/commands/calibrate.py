from pathlib import Path
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Overrides, RunArgument, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    run: RunArgument,
    shots: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="Outcomes measured at the run's settings, as 'sample --units raw' writes them.",
        ),
    ],
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Estimate a chip's errors from its shots, and write a new run with corrected settings."""
    from qpg_cli.workflows.calibrate import calibrate

    perform(lambda: calibrate(run, shots, overrides or (), runs_dir), as_json)
