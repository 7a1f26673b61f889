from pathlib import Path
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Given, Overrides, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="CONFIG|RUN",
            help="A CONFIG trains a circuit with memory. A run directory keeps its parameters.",
        ),
    ],
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day that is known. Default: all.")
    ] = None,
    on: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Newer prices to follow, with no training.")
    ] = None,
    horizon: Annotated[int, typer.Option(metavar="H", help="Rows to look ahead.")] = 1,
    given: Given = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Each scenario's sum: a .csv, .npy or .parquet."),
    ] = None,
    paths: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Every step of every scenario.")
    ] = None,
    shots: Annotated[
        int | None,
        typer.Option("--shots", "-n", min=1, help="Scenarios. Default: 10,000 to 100,000."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: the run's.")] = None,
    units: Annotated[
        str, typer.Option(help="Of the files and conditions: data, simple, standard or raw.")
    ] = "data",
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Forecast a portfolio's VaR and ES from today's market."""
    from qpg_cli.workflows.forecast import forecast

    options = (as_of, on, horizon, given or (), out, paths, shots, seed, units)
    perform(lambda: forecast(source, overrides or (), runs_dir, *options), as_json)
