"""Figures of a fit: correlation matrices, marginals and convergence."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, label, name_ticks, panels

_MOST_NUMBERED = 8
_MOST_NAMED_TRACES = 12


def draw_matrix(axes: Axes, matrix: Floats, assets: Sequence[str], limit: float, bar: str) -> None:
    """A heat map from −limit to +limit, with a colour bar called `bar`."""
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit)
    name_ticks(axes.xaxis, assets)
    name_ticks(axes.yaxis, assets)
    axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.05, 1)), label=bar)
    if len(assets) <= _MOST_NUMBERED and limit >= 0.05:
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if abs(value) > 0.6 * limit else "black"
            axes.text(column, row, f"{value:z.2f}", ha="center", va="center", color=colour, size=8)


def correlation_figure(target: Floats, generated: Floats, assets: Sequence[str]) -> Figure:
    figure, axes = panels(3, (4.9, 3.8))
    residual = target - generated
    draw_matrix(axes[0], target, assets, 1, "correlation")
    draw_matrix(axes[1], generated, assets, 1, "correlation")
    # Rounding noise is left pale, so that an exact fit looks like one.
    draw_matrix(axes[2], residual, assets, max(np.abs(residual).max(), 1e-9), "target − generated")
    for panel, title in zip(axes, ("(a) Target", "(b) Generated", "(c) Residual"), strict=True):
        panel.set_title(title, y=1)
    return figure


def matrix_figure(correlation: Floats, assets: Sequence[str]) -> Figure:
    figure, (axes,) = panels(1, (5.6, 4.4))
    figure.set_layout_engine("compressed")  # the usual one cuts the labels off a lone square
    draw_matrix(axes, correlation, assets, 1, "correlation")
    return figure


def asset_panels(names: Sequence[str], most_columns: int = 4) -> tuple[Figure, list[Axes]]:
    """Margins and titles have fixed places: measuring every label would double the time to draw."""
    figure, axes = panels(len(names), (3.5, 2.9), most_columns)
    for panel, name in zip(axes, names, strict=True):
        panel.set_title(label(name), y=1)
    figure.set_layout_engine(None)
    width, height = figure.get_size_inches()
    top = 1 - 0.75 / height
    figure.subplots_adjust(0.85 / width, 0.55 / height, 1 - 0.2 / width, top, 0.36, 0.52)
    return figure, axes


def with_legend(figure: Figure) -> Figure:
    """The first panel's legend, above them all."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper center", ncols=len(labels))
    return figure


def marginal_figure(
    observed: Floats, generated: Floats, assets: Sequence[str], bins: int
) -> Figure:
    """Histograms of standardised values, shape (N, rows), on the bins that the TVD uses."""
    figure, axes = asset_panels(assets)
    for panel, data, model in zip(axes, observed, generated, strict=True):
        data = data[~np.isnan(data)]
        edges = np.histogram_bin_edges(np.concatenate([data, model]), bins)
        heights = [np.histogram(values, edges, density=True)[0] for values in (data, model)]
        panel.stairs(heights[0], edges, fill=True, color=DATA_COLOUR, label="data")
        panel.stairs(heights[1], edges, color=MODEL_COLOUR, linewidth=1.4, label="circuit")
        panel.set(xlabel="standard deviations", ylabel="density")
        panel.locator_params(nbins=5)
    return with_legend(figure)


def convergence_figure(traces: Mapping[str, Floats]) -> Figure:
    figure, (axes,) = panels(1, (7.5, 3.8))
    for index, (name, trace) in enumerate(traces.items()):
        axes.semilogy(
            np.arange(1, len(trace) + 1),
            np.maximum(trace, 1e-34),
            label=name,
            linewidth=1.4 if index == 0 else 0.9,
            color="black" if index == 0 else None,
            marker="o" if len(trace) == 1 else None,
        )
    axes.set(xlabel="function evaluations", ylabel=r"MSE$_\mathrm{full}$")
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    axes.grid(alpha=0.3)
    if len(traces) <= _MOST_NAMED_TRACES:
        figure.legend(loc="outside right upper", fontsize=8)
    return figure


def likelihood_figure(traces: Mapping[str, Floats], is_before_loss: bool) -> Figure:
    """From the loss at each evaluation, which is minus the gain over a normal."""
    figure, (axes,) = panels(1, (7.5, 3.8))
    for name, loss in traces.items():
        steps = np.arange(1, len(loss) + 1)
        (best,) = axes.plot(steps, np.maximum.accumulate(-loss), label=name)
        # A line search's wild trials would flatten the rest.
        is_shown = loss <= loss[0]
        axes.plot(steps[is_shown], -loss[is_shown], ".", color=best.get_color(), markersize=3)
    gain = "Log-likelihood gain over a normal\n(nats a row)" + ", before loss" * is_before_loss
    axes.set(xlabel="function evaluations", ylabel=gain)
    axes.grid(alpha=0.3)
    if 1 < len(traces) <= _MOST_NAMED_TRACES:
        figure.legend(loc="outside right upper", fontsize=8)
    return figure
