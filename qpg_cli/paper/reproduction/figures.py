"""The drawings that only the reproduction needs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, OTHER_COLOUR, label, panels
from qpg_cli.reporting.content import Table, cell_text

SHOWN_DEVIATIONS = 6
_CORRELATION = "correlation $C_{12}$"
_INCHES_A_LETTER, _INCHES_A_ROW, _COLUMN_GAP = 0.078, 0.3, 0.4


def squeezing_figure(squeezing: Floats, covariance: Floats, correlation: Floats) -> Figure:
    figure, axes = panels(2, (4.0, 2.8))
    axes[0].set(title="(a) Covariance", ylabel=r"covariance $\Sigma^{(x)}_{12}$")
    axes[1].set(title="(b) Correlation", ylabel=_CORRELATION)
    for panel, values in zip(axes, (covariance, correlation), strict=True):
        panel.plot(squeezing, values, color=OTHER_COLOUR)
        panel.set_xlabel("squeezing $r$")
        panel.grid(alpha=0.3)
    return figure


def phase_figure(phases: Floats, correlations: Floats) -> Figure:
    figure, (axes,) = panels(1, (5.0, 2.9))
    axes.plot(phases, correlations, color=OTHER_COLOUR)
    axes.set_xticks(np.pi * np.arange(5) / 2, ["0", "π/2", "π", "3π/2", "2π"])
    axes.set(xlabel=r"phase $\phi$ on one mode (radians)", ylabel=_CORRELATION)
    axes.grid(alpha=0.3)
    return figure


def loss_figure(
    decibels: Floats, curves: Mapping[float, Floats], marks: Sequence[tuple[float, float]]
) -> Figure:
    figure, (axes,) = panels(1, (5.6, 3.4))
    colours = colormaps["viridis"](np.linspace(0, 0.8, len(curves)))
    for (transmission, values), colour in zip(curves.items(), colours, strict=True):
        axes.plot(decibels, values, color=colour, label=rf"$\eta$ = {transmission:g}")
    for (squeezing, correlation), shape in zip(marks, "os^", strict=True):
        text = f"{correlation:.2f} at {squeezing:.1f} dB"
        axes.plot(squeezing, correlation, shape, color=MODEL_COLOUR, label=text)
    axes.set(xlabel="squeezing (dB)", ylabel=_CORRELATION)
    axes.legend(loc="lower right", fontsize=9)
    axes.grid(alpha=0.3)
    return figure


def histogram_figure(histograms: Mapping[tuple[str, str], Sequence[Floats]]) -> Figure:
    """From (stage, asset) to bin edges and the data's and circuit's densities. A row a stage."""
    stages, assets = (list(dict.fromkeys(names)) for names in zip(*histograms, strict=True))
    figure = Figure((2.5 * len(assets), 2.2 * len(stages) + 0.6), layout="constrained")
    grid = figure.subplots(len(stages), len(assets), sharex="col", sharey=True, squeeze=False)
    for (stage, asset), (edges, data, circuit) in histograms.items():
        panel = grid[stages.index(stage), assets.index(asset)]
        panel.stairs(data, edges, fill=True, color=DATA_COLOUR, label="data")
        panel.stairs(circuit, edges, color=MODEL_COLOUR, linewidth=1.2, label="circuit")
    for column, asset in zip(grid.T, assets, strict=True):
        column[0].set_title(label(asset))
        column[-1].set(xlabel="standardised log return", xlim=(-SHOWN_DEVIATIONS, SHOWN_DEVIATIONS))
    for row, stage, letter in zip(grid, stages, "abc", strict=True):
        row[0].set_ylabel(f"({letter}) {stage}\ndensity", fontsize=9)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def table_figure(table: Table, groups: Sequence[str] = ()) -> Figure:
    """A table with three rules. `groups` head equal runs of the columns after the first."""
    lines = [list(table.columns), *([cell_text(cell) for cell in row] for row in table.rows)]
    widths = [_INCHES_A_LETTER * max(map(len, cells)) for cells in zip(*lines, strict=True)]
    edges = np.cumsum([0, *(width + _COLUMN_GAP for width in widths)])
    top = -1.0 if groups else 0.0
    figure = Figure((edges[-1] + 0.2, _INCHES_A_ROW * (len(lines) - top + 1)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.2, edges[-1]), ylim=(len(lines), top - 1))
    axes.set_axis_off()
    for row, cells in enumerate(lines):
        for left, cell in zip(edges, cells, strict=False):
            axes.text(left, row, cell, va="center", weight="normal" if row else "bold")
    run = (len(widths) - 1) // max(len(groups), 1)
    for index, group in enumerate(groups):
        left, right = edges[1 + index * run], edges[1 + (index + 1) * run] - _COLUMN_GAP / 2
        axes.text(left, top, group, va="center")
        axes.hlines(-0.5, left, right, "black", linewidth=0.5)
    rules = [top - 0.6, 0.5, len(lines) - 0.4]
    axes.hlines(rules, -0.1, edges[-1] - 0.1, "black", linewidth=[1.2, 0.6, 1.2])
    return figure
