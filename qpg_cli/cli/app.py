"""The `qpg` program."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from qpg_cli import __version__

_COMMANDS = {
    "The main job": ("run", "fetch", "train", "sample", "evaluate"),
    "Tomorrow's risk": ("forecast", "backtest"),
    "For the laboratory": ("explain", "export", "verify", "calibrate"),
    "The paper": ("reproduce", "kerr-check"),
    "Many runs": ("sweep", "list", "compare"),
}
_INTERRUPTED_STATUS = 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, names in _COMMANDS.items():
    for name in names:
        module = import_module(f"qpg_cli.cli.commands.{name.replace('-', '_')}")
        app.command(name, rich_help_panel=panel)(module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"qpg {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Fit a photonic circuit to multivariate data, sample it and evaluate it.

    Start with 'qpg run demo', or 'qpg run prices.csv' for your own file.
    """


def _interrupt(_signal: int, _frame: object) -> None:
    raise KeyboardInterrupt


def main() -> None:
    gc.set_threshold(100_000)  # collecting among the imports costs a short command a tenth
    # A batch system's SIGTERM gets Ctrl-C's clean-up: runs are marked, and workers stopped.
    signal.signal(signal.SIGTERM, _interrupt)
    # Figures go to files, and Matplotlib will not load with a notebook's backend that it lacks.
    os.environ.pop("MPLBACKEND", None)
    try:
        app(prog_name="qpg")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED_STATUS:
            print("Interrupted.", file=sys.stderr)
        raise
