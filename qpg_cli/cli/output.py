"""Results on standard output; notes and errors on standard error."""

import json
import sys
from collections.abc import Callable

import typer

from qpg_cli import progress
from qpg_cli.cli.progress_display import ProgressDisplay
from qpg_cli.errors import InputError, QpgError
from qpg_cli.reporting.content import Cell, Table, cell_text, one_line
from qpg_cli.workflows.outcome import Outcome

_PLACES = ("run", "samples", "report", "out")
_PIPED_WIDTH = 140
_BAD_PATHS = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError)


def perform(work: Callable[[], Outcome], as_json: bool, most_rows: int | None = 26) -> None:
    """Do a command's work with progress shown, print its outcome, and set the exit status."""
    try:
        with progress.shown_by(ProgressDisplay().task):
            outcome = work()
    except (QpgError, OSError, MemoryError) as error:
        failure = _explained(error)
        tell(f"Error: {failure}")
        if as_json:
            print(json.dumps({"error": str(failure)}))
        raise typer.Exit(failure.exit_status) from None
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
    for table in outcome.tables:
        _print_table(table, most_rows)
    for key in _PLACES:
        if isinstance(outcome.summary.get(key), str):
            print(f"{key.capitalize()}: {one_line(outcome.summary[key])}")


def _is_words(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.endswith("%"))


def _print_table(table: Table, most_rows: int | None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text

    # Text objects are never read as Rich markup.
    shown = RichTable(box=box.SIMPLE_HEAD, show_header=bool(table.columns), show_edge=False)
    for index, name in enumerate(table.columns or ("", "")):
        is_text = not table.columns or all(_is_words(row[index]) for row in table.rows)
        shown.add_column(
            Text(one_line(name)), justify="left" if is_text else "right", overflow="fold"
        )
    rows = table.rows[:most_rows]
    for row in rows:
        shown.add_row(*(Text(one_line(cell_text(cell))) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    console.print(Text(one_line(table.title), style="bold"))
    console.print(shown)
    if len(rows) < len(table.rows):
        console.print(Text(f" … and {len(table.rows) - len(rows):,} more; --json has all.", "dim"))
    if table.caption:
        console.print(Text(one_line(table.caption), "dim"))
    console.print()
