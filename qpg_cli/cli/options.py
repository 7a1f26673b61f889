"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigArgument = Annotated[
    str,
    typer.Argument(
        metavar="CONFIG", help="A YAML file, a built-in config, or a data file or folder."
    ),
]
RunArgument = Annotated[
    str,
    typer.Argument(metavar="RUN", help="A run directory, or a CONFIG for its latest trained run."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a config key. Repeatable."),
]
Given = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COND",
        help="A stress, as in 'AAPL<-0.2', 'AAPL=-0.1' or '0.5*AAPL+0.5*MSFT<-0.05', in --units; "
        "or 'portfolio<-0.05', in simple returns. Repeatable.",
    ),
]
RunsDir = Annotated[Path, typer.Option("--runs-dir", metavar="DIR", help="Where runs are kept.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Jobs = Annotated[int, typer.Option("--jobs", "-j", min=1, help="Processes to work in.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")
]
