"""Results on standard output; notes and errors on standard error."""

import io
import json
import sys
from collections.abc import Callable
from contextlib import closing

import typer

from qpg_cli import progress
from qpg_cli.cli.progress_display import ProgressDisplay
from qpg_cli.cli.tables import print_table
from qpg_cli.errors import InputError, QpgError, is_interrupt
from qpg_cli.reporting.content import one_line
from qpg_cli.workflows.outcome import Outcome

_PLACES = ("run", "samples", "daily", "report", "summary", "plot", "out", "paths")
_BAD_PATHS = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError)


def perform(work: Callable[[], Outcome], as_json: bool, most_rows: int | None = 26) -> None:
    """Do a command's work with progress shown, print its outcome, and set the exit status."""
    try:
        with closing(ProgressDisplay()) as display, progress.shown_by(display.task):
            outcome = work()
    except (QpgError, OSError, MemoryError) as error:
        failure = _explained(error)
        tell(f"Error: {failure}")
        if as_json:
            print(json.dumps({"error": str(failure)}))
        raise typer.Exit(failure.exit_status) from None
    except Exception as error:
        if is_interrupt(error):
            raise KeyboardInterrupt from None
        raise
    if as_json:
        print(json.dumps(outcome.summary, allow_nan=False))
    else:
        _print_outcome(outcome, most_rows)
    for note in outcome.notes:
        tell(note)
    if not outcome.passed:
        raise typer.Exit(1)


def tell(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def _explained(error: BaseException) -> QpgError:
    if isinstance(error, QpgError):
        return error
    if not isinstance(error, OSError):
        return QpgError("Out of memory. Use fewer assets or rows.")
    where = f": {error.filename}" if error.filename else ""
    if isinstance(error, (*_BAD_PATHS, PermissionError)):
        return InputError(f"{error.strerror}{where}. Check the path.")
    return QpgError(f"{error.strerror or error}{where}. Earlier results are untouched.")


def _print_outcome(outcome: Outcome, most_rows: int | None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every encoding has Greek letters and boxes
    if outcome.heading:
        print(one_line(outcome.heading), end="\n\n")
    for sketch in outcome.sketches:
        print(*map(one_line, [sketch.title, *sketch.lines, sketch.caption, ""]), sep="\n")
    for table in outcome.tables:
        print_table(table, most_rows)
    for key in _PLACES:
        if isinstance(outcome.summary.get(key), str):
            print(f"{key.capitalize()}: {one_line(outcome.summary[key])}")
