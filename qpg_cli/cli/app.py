"""The `qpg` program."""

import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from qpg_cli import __version__
from qpg_cli.cli import commands

_INTERRUPTED_STATUS = 130

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for module in pkgutil.iter_modules(commands.__path__):
    command = import_module(f"{commands.__name__}.{module.name}").command
    app.command(module.name.replace("_", "-"))(command)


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
    # A batch system's SIGTERM gets Ctrl-C's clean-up: runs are marked, and workers stopped.
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        app(prog_name="qpg")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED_STATUS:
            print("Interrupted.", file=sys.stderr)
        raise
