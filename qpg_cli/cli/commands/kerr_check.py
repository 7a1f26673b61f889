from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Overrides, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="[CONFIG]",
            help="A kerr-check config, or a trained run. Default: the paper's settings.",
        ),
    ] = None,
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="A trained run to check with CONFIG's settings."),
    ] = None,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Test the Kerr decompositions against exact evolution. Exits 1 past the tolerance."""
    from qpg_cli.workflows.kerr_check import kerr_check

    perform(lambda: kerr_check(config, overrides or (), runs_dir, run), as_json)
