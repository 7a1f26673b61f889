"""Figures of tails: QQ plots, and densities on a logarithmic axis."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qpg_cli.evaluation.comparison import MODEL_NAMES
from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, OTHER_COLOUR
from qpg_cli.reporting.fit_figures import asset_panels, with_legend

_STYLES: dict[str, dict[str, Any]] = {
    "circuit": {"color": MODEL_COLOUR, "linewidth": 1.8, "marker": "o", "markersize": 4},
    "normal": {"color": "black", "linewidth": 1, "linestyle": "--", "marker": "+", "markersize": 3},
    "student_t": {
        "color": OTHER_COLOUR,
        "linewidth": 1.2,
        "linestyle": "-.",
        "marker": "x",
        "markersize": 3,
    },
}
_POINTS_A_SIDE = 40
_DENSITY_BINS = 45


def qq_figure(
    observed: Floats, models: Mapping[str, Floats], names: Sequence[str], unit: str
) -> Figure:
    """Each array has one row a panel. Points crowd towards the tails, where models differ."""
    figure, axes = asset_panels(names)
    for index, panel, data in _observed(axes, observed):
        count = len(data)
        lower = np.geomspace(1, max(1, count / 2), _POINTS_A_SIDE).round().astype(int) - 1
        ranks = np.union1d(lower, count - 1 - lower)
        data = np.sort(data)[ranks]
        panel.plot(data[[0, -1]], data[[0, -1]], color=DATA_COLOUR, label="perfect fit")
        for model, samples in models.items():
            places = ((ranks + 0.5) / count * samples.shape[1]).astype(int)
            style: dict[str, Any] = _STYLES[model] | {"linestyle": "none", "markeredgewidth": 0.8}
            panel.plot(data, np.sort(samples[index])[places], label=MODEL_NAMES[model], **style)
        # A model that is far out is cut off, so that the others stay readable.
        margin = np.ptp(data)
        if margin:
            low, high = panel.get_ylim()
            panel.set_ylim(max(low, data[0] - margin), min(high, data[-1] + margin))
        panel.set(xlabel=f"data ({unit})", ylabel="model")
        panel.locator_params(nbins=5)
    return with_legend(figure)


def log_density_figure(
    observed: Floats, models: Mapping[str, Floats], names: Sequence[str], unit: str
) -> Figure:
    """Histograms on the same bins, over the data's range and the bulk of the circuit's."""
    figure, axes = asset_panels(names)
    for index, panel, data in _observed(axes, observed):
        bulk = np.quantile(next(iter(models.values()))[index], (0.001, 0.999))
        edges = np.histogram_bin_edges(np.append(data, bulk), _DENSITY_BINS)
        centres, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
        heights = _log_heights(data, edges)
        panel.plot(centres, heights, "o", color=DATA_COLOUR, markersize=4, label="data")
        for model, samples in models.items():
            style: dict[str, Any] = _STYLES[model] | {"marker": None}
            panel.plot(
                centres, _log_heights(samples[index], edges), label=MODEL_NAMES[model], **style
            )
        # One row in a bin is the least that the data can show.
        panel.set_ylim(bottom=-np.log10(30 * len(data) * width))
        panel.set(xlabel=unit, ylabel="log₁₀ density")
        panel.locator_params(nbins=5)
    return with_legend(figure)


def _observed(axes: Sequence[Axes], observed: Floats) -> Iterator[tuple[int, Axes, Floats]]:
    """The panels that have any data, with it."""
    for index, (panel, values) in enumerate(zip(axes, observed, strict=True)):
        if len(data := values[np.isfinite(values)]):
            yield index, panel, data


def _log_heights(values: Floats, edges: Floats) -> Floats:
    density = np.histogram(values, edges)[0] / (len(values) * np.diff(edges))
    return np.log10(np.where(density > 0, density, np.nan))
