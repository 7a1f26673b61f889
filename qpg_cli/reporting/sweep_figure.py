"""A sweep's metrics against what was swept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from qpg_cli.reporting.canvas import label, name_ticks, panels, rendered
from qpg_cli.reporting.content import one_line
from qpg_cli.reporting.sweep_tables import Row, grouped

_TITLES = {
    "mse_full": "MSE_full",
    "squeezing_db": "Largest squeezing (dB)",
    "tvd_mean": "Mean TVD",
    "ks_mean": "Mean KS",
    "log_likelihood": "Mean log-likelihood",
    "gain": "Held-out log-likelihood, less a normal's",
    "held_out_mse": "MSE against held-out correlations",
    "var_99": "The portfolio's 99% VaR",
}
# Below this is rounding error, which a logarithmic axis would show as structure.
_EXACT_MSE = 1e-20
_MOST_NAMED_LINES = 12
_MOST_MARKERS = 40


def sweep_png(name: str, rows: Sequence[Row], grid_keys: Sequence[str]) -> bytes:
    """A panel a metric. Along the axis run the windows, or else the key with the most values."""
    rows = [_with_gain(row) for row in rows]
    across = _axis_key(rows, grid_keys)
    scored = [group for group in grouped(rows, [across]) if any("mse_full" in r for r in group)]
    values = [group[0][across] for group in scored]
    rows = [row for group in scored for row in group]
    others = [key for key in grid_keys if key != across and len(grouped(rows, [key])) > 1]
    places, names = _places(values, across)
    place_of = dict(zip(map(repr, values), places, strict=True))
    lines = grouped(rows, others)
    metrics = [key for key in _TITLES if key == "mse_full" or any(row.get(key) for row in rows)]
    figure, axes = panels(len(metrics), (4.2, 3.0), most_columns=3)
    for metric, panel in zip(metrics, axes, strict=True):
        for line, colour in zip(lines, _colours(len(lines)), strict=True):
            x = np.array([place_of[repr(row[across])] for row in line])
            y = np.array([row.get(metric) for row in line], float)
            _draw(panel, x, y * (y > _EXACT_MSE) if metric == "mse_full" else y, colour)
        _dress(panel, metric, across, places, names)
    if others and len(lines) <= _MOST_NAMED_LINES:
        labels = [", ".join(label(_name(line[0][key])) for key in others) for line in lines]
        figure.legend(
            axes[0].lines,
            labels,
            title=", ".join(others),
            loc="outside lower center",
            ncols=min(len(lines), 6),
            frameon=False,
        )
    figure.suptitle(one_line(name))
    return rendered(figure)


def _with_gain(row: Row) -> Row:
    if row.get("log_likelihood") is None or row.get("log_likelihood_normal") is None:
        return row
    # Rounded, so that an exact Gaussian circuit gains 0 and needs no panel.
    return row | {"gain": round(row["log_likelihood"] - row["log_likelihood_normal"], 6)}


def _axis_key(rows: Sequence[Row], grid_keys: Sequence[str]) -> str:
    if any("window_end" in row for row in rows):
        return "window_end"
    return max(grid_keys, key=lambda key: len(grouped(rows, [key])))


def _places(values: list[Any], key: str) -> tuple[np.ndarray, list[str] | None]:
    """Where each value lies on the axis, and the values' names if they have no scale.

    Lists that differ in one place, as the bounds [0, 0.5] and [0, 1] do, lie at that number.
    """
    if key == "window_end" and all(isinstance(value, str) for value in values):
        return np.array(values, "datetime64"), None
    lists = [value if isinstance(value, list) else [value] for value in values]
    are_numbers = all(isinstance(item, int | float) for items in lists for item in items)
    if are_numbers and len(set(map(len, lists))) == 1:
        numbers = np.array(lists, float)
        if len(varied := np.flatnonzero(np.ptp(numbers, axis=0))) == 1:
            return numbers[:, varied[0]], None
    return np.arange(len(values)), [_name(value) for value in values]


def _name(value: Any) -> str:
    """
    >>> _name({"ansatz": "pairs", "kappa": 0.1}), _name(["A", "B"])
    ('pairs 0.1', 'A B')
    """
    if isinstance(value, dict):
        value = list(value.values())
    return " ".join(map(_name, value)) if isinstance(value, list) else str(value)


def _colours(count: int) -> list[Any]:
    return list(colormaps["viridis"](np.linspace(0.15 if count < 3 else 0, 0.8, count)))


def _draw(panel: Axes, x: np.ndarray, y: np.ndarray, colour: Any) -> None:
    order = x.argsort()
    marker = "o" if len(x) <= _MOST_MARKERS else None
    panel.plot(x[order], y[order], color=colour, marker=marker, markersize=4, linewidth=1.3)


def _dress(
    panel: Axes, metric: str, across: str, places: np.ndarray, names: list[str] | None
) -> None:
    panel.set_title(_TITLES[metric], fontsize=10)
    panel.set_xlabel("last row of the window" if across == "window_end" else across)
    panel.grid(alpha=0.25)
    panel.ticklabel_format(axis="y", useOffset=False)
    if metric == "mse_full":
        _scale_errors(panel)
    if names:
        name_ticks(panel.xaxis, names)
        panel.tick_params("x", labelrotation=0 if len("".join(names)) < 30 else 90)
    elif places.dtype.kind == "M":
        panel.xaxis.set_major_formatter(ConciseDateFormatter(panel.xaxis.get_major_locator()))
    elif across != "window_end":
        _scale_for(panel, places)


def _scale_for(panel: Axes, places: np.ndarray) -> None:
    """Logarithmic, with room for 0, where most values would crowd one end of a linear axis."""
    sizes = np.abs(places[places != 0])
    if np.median(sizes) < sizes.max() / 8:
        panel.set_xscale("symlog", linthresh=_decade_below(sizes), linscale=0.5)
        panel.autoscale_view()


def _scale_errors(panel: Axes) -> None:
    """Logarithmic, with exact fits at 0."""
    errors = np.concatenate([line.get_ydata() for line in panel.lines])
    if len(inexact := errors[errors > 0]) == 0:
        panel.set_yticks([0], ["exact"])
        return
    panel.set_yscale("symlog", linthresh=_decade_below(inexact), linscale=0.5)
    panel.set_ylim(-0.3 * _decade_below(inexact), 2 * inexact.max())


def _decade_below(sizes: np.ndarray) -> float:
    return float(10 ** np.floor(np.log10(sizes.min())))
