import shutil
import sys
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    within: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="Only this name's runs, or this sweep's cells."),
    ] = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Show the runs, with their status and headline metrics."""
    from qpg_cli.workflows.list_runs import list_runs

    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    perform(lambda: list_runs(within, runs_dir, width), as_json, most_rows=None)
