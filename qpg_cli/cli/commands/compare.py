from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    runs: Annotated[
        list[str],
        typer.Argument(metavar="RUN...", help="Run directories, or CONFIGs for their latest runs."),
    ],
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Show the settings in which runs differ, beside their metrics."""
    from qpg_cli.workflows.compare import compare

    perform(lambda: compare(runs, runs_dir), as_json, most_rows=None)
