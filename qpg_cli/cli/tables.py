"""Tables on standard output."""

import shutil
import sys

from qpg_cli.reporting.content import Table, cell_text, one_line

# Rich takes about a millisecond a row.
_MOST_RICH_ROWS = 60


def print_table(table: Table, most_rows: int | None) -> None:
    """Fitted to the width of a terminal. In a pipe, each row is one line, so that grep works."""
    rows = [[one_line(cell_text(cell)) for cell in row] for row in table.rows[:most_rows]]
    header = [one_line(name) for name in table.columns]
    hidden = len(table.rows) - len(rows)
    footer = [f"… and {hidden:,} more; --json has all."] if hidden else []
    if table.caption:
        footer.append(one_line(table.caption))
    fits_rich = sys.stdout.isatty() and len(rows) <= _MOST_RICH_ROWS and _can_wrap([header, *rows])
    show = _print_rich if fits_rich else _print_plain
    show(one_line(table.title), header, rows, table.numeric_columns, footer)
    print()


def _can_wrap(lines: list[list[str]]) -> bool:
    """Whether the terminal holds the table without breaking a word or a number."""
    columns = zip(*filter(None, lines), strict=True)
    words = (max(map(len, " ".join(column).split()), default=0) for column in columns)
    return sum(width + 3 for width in words) <= shutil.get_terminal_size().columns


def _print_plain(
    title: str, header: list[str], rows: list[list[str]], is_numeric: list[bool], footer: list[str]
) -> None:
    lines = [header, *rows] if header else rows
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(title)
    for line in lines:
        cells = zip(line, widths, is_numeric, strict=True)
        padded = (cell.rjust(width) if right else cell.ljust(width) for cell, width, right in cells)
        print(f" {'   '.join(padded)}".rstrip())
    for line_of_text in footer:
        print(line_of_text)


def _print_rich(
    title: str, header: list[str], rows: list[list[str]], is_numeric: list[bool], footer: list[str]
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table as RichTable
    from rich.text import Text  # a Text is never read as markup

    table = RichTable(box=box.SIMPLE_HEAD, show_header=bool(header), show_edge=False)
    for name, right in zip(header or ["", ""], is_numeric, strict=True):
        table.add_column(Text(name), justify="right" if right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(Text(title, "bold"), table, *(Text(line, "dim") for line in footer), sep="\n")
