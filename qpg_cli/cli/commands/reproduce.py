from pathlib import Path
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Jobs, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    items: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ITEM]...",
            help="figure-1 to figure-9, table-1 to table-3, loss. Default: all.",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder with the prices five.csv and twenty.csv."),
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Do not ask Yahoo for prices that are not cached.")
    ] = False,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    jobs: Jobs = 1,
    as_json: AsJson = False,
) -> None:
    """Make the paper's figures and tables, and compare its numbers with ours."""
    from qpg_cli.workflows.reproduce import reproduce

    perform(lambda: reproduce(items or (), data, runs_dir, jobs, offline), as_json, most_rows=None)
