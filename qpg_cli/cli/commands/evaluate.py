from pathlib import Path
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Overrides, RunArgument, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    run: RunArgument,
    on: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also score this data, which must hold the run's assets."
        ),
    ] = None,
    transmission: Annotated[
        str | None,
        typer.Option(
            metavar="ETA",
            help="Evaluate behind this loss, without training again: 0.8, or one value a mode "
            "as in 0.9,0.8,0.9.",
        ),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(
            metavar="PRESET",
            help="Evaluate on bulk, lithium-niobate or silicon-nitride, without training again. "
            "--set takes the other device keys, such as circuit.splitter_loss_db=0.2.",
        ),
    ] = None,
    units: Annotated[
        str | None,
        typer.Option(help="If --on holds samples or shots: data, simple, standard or raw."),
    ] = None,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Score a run beside a normal and a Student t, and write its plots and report."""
    from qpg_cli.workflows.evaluate import evaluate

    perform(
        lambda: evaluate(run, overrides or (), runs_dir, on, transmission, device, units), as_json
    )
