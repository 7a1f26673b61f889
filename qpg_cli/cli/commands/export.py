from pathlib import Path
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Overrides, RunArgument, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    run: RunArgument,
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A .xbb (Blackbird), .py (script) or .csv (settings)."),
    ],
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Write a run's circuit for another simulator or a laboratory."""
    from qpg_cli.workflows.export import export

    perform(lambda: export(run, out, overrides or (), runs_dir), as_json)
