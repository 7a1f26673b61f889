from pathlib import Path
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, ConfigArgument, Overrides
from qpg_cli.cli.output import perform


def command(
    config: ConfigArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the aligned table to this CSV.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Download from Yahoo even if cached.")
    ] = False,
    overrides: Overrides = None,
    _runs_dir: Annotated[Path | None, typer.Option("--runs-dir", hidden=True)] = None,
    as_json: AsJson = False,
) -> None:
    """Get the data, from Yahoo or a file, and say what was read."""
    from qpg_cli.workflows.fetch import fetch

    perform(lambda: fetch(config, overrides or (), out, refresh), as_json)
