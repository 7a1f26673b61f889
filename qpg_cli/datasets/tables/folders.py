"""The assets of a file, or of a folder with a file for each."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from qpg_cli import progress
from qpg_cli.datasets.panel import Panel, joined, listing
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.datasets.tables.files import SUFFIXES, read_grid, stem
from qpg_cli.datasets.tables.layout import matching
from qpg_cli.datasets.tables.limits import check_bytes
from qpg_cli.datasets.tables.roles import Table, open_table
from qpg_cli.datasets.tables.series import read_series
from qpg_cli.errors import InputError, did_you_mean

_NOT_DATA = ("readme", "license", "licence", "notes")


def read_panel(path: Path, settings: DataConfig) -> Panel:
    tables = _folder_tables(path, settings) if path.is_dir() else [_file_table(path, settings)]
    return panel_of(tables, settings, path.name)


def panel_of(tables: list[Table], settings: DataConfig, source: str) -> Panel:
    sources: dict[str, str] = {}
    for table in tables:
        for asset in matching(list(table.choices), settings.assets):
            if asset in sources:
                raise InputError(
                    f"{sources[asset]} and {table.source} both hold {asset!r}. Keep one."
                )
            sources[asset] = table.source
    available = [asset for table in tables for asset in table.choices]
    found = set(matching(available, settings.assets).values())
    for asset in settings.assets or ():
        if asset not in found:
            hint = did_you_mean(asset, available) or f" It has {listing(available)}."
            raise InputError(
                f"{source} has no asset {asset!r}, which data.assets or the trained run names."
                f"{hint} Correct the name, add it to the data, or train without it."
            )
    read = [(table, panel) for table in tables if (panel := read_series(table, settings))]
    panel = read[0][1] if len(read) == 1 else _joined(read)
    if settings.assets and panel.assets != settings.assets:
        order = [panel.assets.index(asset) for asset in settings.assets]
        return replace(panel, assets=settings.assets, values=panel.values[:, order])
    return panel


def _file_table(path: Path, settings: DataConfig) -> Table:
    return open_table(read_grid(path, settings), stem(path), settings)


def _folder_tables(folder: Path, settings: DataConfig) -> list[Table]:
    files = [
        file
        for file in sorted(folder.iterdir(), key=lambda file: (stem(file).casefold(), file.name))
        if file.suffix.lower() in SUFFIXES
        and not file.is_dir()
        and not file.name.startswith((".", "~$"))
        and stem(file).casefold() not in _NOT_DATA
    ]
    if not files:
        raise InputError(f"The folder {folder} has no CSV, TSV, gzip, xlsx or Parquet file in it.")
    named = matching([stem(file) for file in files], settings.assets)
    is_by_name = len(named) == len(settings.assets or ())
    if is_by_name:
        files = [file for file in files if stem(file) in named]
    check_bytes(sum(file.stat().st_size for file in files), f"The folder {folder}")
    tables = [_file_table(file, settings) for file in progress.track(files, "Reading files")]
    # A header that several files share, such as "Rate", names no asset.
    counts = Counter(asset for table in tables for asset in table.choices)
    return [
        table.called(stem(file)) if _takes_file_name(table, counts, is_by_name, named) else table
        for file, table in zip(files, tables, strict=True)
    ]


def _takes_file_name(
    table: Table, counts: Counter[str], is_by_name: bool, named: dict[str, str]
) -> bool:
    asset, offered = next(iter(table.choices.items()))
    return (is_by_name and asset not in named) or (counts[asset] > 1 and not offered[0].field)


def _joined(read: list[tuple[Table, Panel]]) -> Panel:
    is_daily, has_offsets = {}, {}
    for table, panel in read:
        source, stamps = table.source, table.timeline.stamps
        if panel.dates is None or stamps is None:
            raise InputError(f"{source} has no dates to line it up with the other files. Add them.")
        is_daily[panel.dates.dtype == "datetime64[D]"] = source
        has_offsets[stamps.offsets is not None] = source
    if len(is_daily) > 1:
        raise InputError(
            f"{is_daily[False]} has several prices a day, and {is_daily[True]} has one. Use one "
            "kind of file."
        )
    if False in is_daily and len(has_offsets) > 1:
        raise InputError(
            f"The times in {has_offsets[True]} have a known time zone, and those in "
            f"{has_offsets[False]} do not, so they cannot be lined up. Add offsets such as -05:00."
        )
    return joined([panel for _, panel in read])
