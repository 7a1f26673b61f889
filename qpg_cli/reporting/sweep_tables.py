"""A sweep's summary: one row a cell."""

import json
from collections.abc import Sequence
from typing import Any

from qpg_cli.reporting.content import Cell, Table
from qpg_cli.store.listing import HEADLINES

Row = dict[str, Any]

_AVERAGED = {
    **{key: HEADLINES[key] for key in ("mse_full", "squeezing_db", "tvd_mean", "ks_mean")},
    "log_likelihood": HEADLINES["log_likelihood"],
    "log_likelihood_normal": "A normal's",
    "log_likelihood_student_t": "A t's",
}


def cell_row(name: str, record: dict[str, Any]) -> Row:
    """From a cell's record."""
    row = {"cell": name, **record["cell"], "status": record["status"]}
    if record["status"] != "complete":
        return row | {"error": record["error"]}
    metrics = {
        key: value
        for key, value in record["metrics"].items()
        if key not in ("residual_bins", "sign_agreement_always_positive")
    }
    unused = {"unused": record["fit"]["unused"]} if record["fit"].get("unused") else {}
    return row | {"fit": record["fit"]["status"]} | metrics | unused


def columns_of(rows: Sequence[Row]) -> list[str]:
    fullest_first = sorted(rows, key=len, reverse=True)
    keys = dict.fromkeys(key for row in fullest_first for key in row if key != "error")
    return [*keys, "error"]


def value_cell(value: Any) -> Cell:
    """A setting in one cell of a table.

    >>> value_cell([0, 1.5]), value_cell(["A", "B"]), value_cell(0.1)
    ('[0, 1.5]', '["A", "B"]', 0.1)
    """
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def setting_text(value: Any) -> str | None:
    """In full, where a table would round a number."""
    return None if value is None else str(value_cell(value))


def grouped(rows: Sequence[Row], keys: Sequence[str]) -> list[list[Row]]:
    """The rows that agree in these keys, in order of first appearance."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(repr([row.get(key) for key in keys]), []).append(row)
    return list(groups.values())


def sweep_table(rows: Sequence[Row], grid_keys: Sequence[str], portfolio: str) -> Table:
    """A row for each point of the grid. With windows, it holds the means over them."""
    has_windows = any("window_end" in row for row in rows)
    keys = [key for key in _AVERAGED if any(row.get(key) is not None for row in rows)]
    breaches = [key for key in columns_of(rows) if key.startswith("breaches_")]
    shown = [
        [
            *([] if has_windows else [group[0]["cell"]]),
            *(setting_text(group[0][key]) for key in grid_keys),
            _windows_done(group) if has_windows else group[0].get("fit", "failed"),
            *(_mean(group, key) for key in keys),
            *(_breach_rate(group, key) for key in breaches),
        ]
        for group in grouped(rows, grid_keys)
    ]
    columns = [
        *([*grid_keys, "Windows"] if has_windows else ["Cell", *grid_keys, "Fit"]),
        *(_AVERAGED[key] for key in keys),
        *(f"Beyond {key.removeprefix('breaches_')}% VaR" for key in breaches),
    ]
    captions = ["Means over the windows."] if has_windows else []
    if breaches:
        captions.append("Log-likelihoods and VaR breaches are on rows that the fit did not see.")
        captions.append(f"The portfolio has {portfolio}.")
    return Table("Sweep", columns, shown, " ".join(captions))


def _windows_done(group: Sequence[Row]) -> str:
    done = sum(row["status"] == "complete" for row in group)
    return f"{done:,}" if done == len(group) else f"{done:,} of {len(group):,}"


def metric_cell(key: str, value: float | None) -> Cell:
    if value is not None and key.startswith("log_likelihood"):
        return f"{value:.3f}"  # three significant figures would hide most differences
    return f"{value:.1%}" if value is not None and key == "sign_agreement" else value


def _mean(group: Sequence[Row], key: str) -> Cell:
    values = [row[key] for row in group if row.get(key) is not None]
    return metric_cell(key, sum(values) / len(values) if values else None)


def _breach_rate(group: Sequence[Row], key: str) -> str | None:
    scored = sum(row.get("held_out_rows", 0) for row in group)
    return f"{sum(row.get(key, 0) for row in group) / scored:.1%}" if scored else None
