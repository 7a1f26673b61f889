from pathlib import Path
from typing import Annotated

import typer

from qpg_cli.cli.options import AsJson, Given, Overrides, RunArgument, RunsDir
from qpg_cli.cli.output import perform
from qpg_cli.store.runs import DEFAULT_RUNS_DIR


def command(
    run: RunArgument,
    shots: Annotated[
        int | None, typer.Option("--shots", "-n", min=1, help="Rows to draw. Default: the run's.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: the run's.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv, .npy or .parquet. Default: in the run."),
    ] = None,
    units: Annotated[
        str, typer.Option(help="data (log returns for prices), simple, standard or raw.")
    ] = "data",
    given: Given = None,
    chip_errors: Annotated[
        float | None,
        typer.Option(
            metavar="RAD",
            help="Imitate a chip whose splitter angles have hidden normal errors of this size, "
            "to rehearse 'qpg calibrate'.",
        ),
    ] = None,
    chip_seed: Annotated[
        int | None, typer.Option(min=0, help="Which such chip; keep it across rounds. Default: 0.")
    ] = None,
    overrides: Overrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    as_json: AsJson = False,
) -> None:
    """Draw homodyne samples from a trained circuit."""
    from qpg_cli.workflows.sample import sample

    perform(
        lambda: sample(
            run,
            overrides or (),
            runs_dir,
            shots,
            seed,
            units,
            out,
            given or (),
            chip_errors,
            chip_seed,
        ),
        as_json,
    )
