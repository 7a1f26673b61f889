"""Pair plots: the data beside a model's samples, two series at a time."""

from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from qpg_cli.evaluation.fourier import PairDistribution
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, label
from qpg_cli.reporting.fit_figures import asset_panels

_MOST_PAIRS = 4
_MOST_POINTS = 3000
_GRID_POINTS = 160
_HELD_SHARES = (0.99, 0.95, 0.8, 0.6, 0.4, 0.2)


def shown_pairs(count: int) -> list[tuple[int, int]]:
    """Neighbours first, so that the few panels show as many series as they can."""
    pairs = sorted(combinations(range(count), 2), key=lambda pair: (pair[1] - pair[0], pair[0] % 2))
    return list(islice(pairs, _MOST_PAIRS))


def pair_figure(observed: Floats, generated: Floats, names: Sequence[str]) -> Figure:
    """Each array has a row a series. Both get as many points, on the same axes."""
    figure, panels = _beside_the_data(observed, names)
    for (across, up), panel in panels.items():
        _scatter(panel, generated[[across, up], : _thinned(observed).shape[1]], MODEL_COLOUR)
    return figure


def pair_density_figure(observed: Floats, model: Model, shown: Sequence[int]) -> Figure:
    """For a circuit with no sampler. `observed` has a row for each of the `shown` series."""
    figure, panels = _beside_the_data(observed, [model.assets[index] for index in shown])
    for (across, up), panel in panels.items():
        pair = [shown[across], shown[up]]
        grids = [np.linspace(*ends, _GRID_POINTS) for ends in (panel.get_xlim(), panel.get_ylim())]
        centres, deviations = model.mean[pair], (model.scale * model.raw_deviation)[pair]
        first, second = (np.array(grids) - centres[:, None]) / deviations[:, None]
        density = PairDistribution.of(model.circuit, *pair).density(first, second)
        shade_density(panel, grids[0], grids[1], density)
    return figure


def shade_density(panel: Axes, across: Floats, up: Floats, density: Floats) -> None:
    """Bands that hold fixed shares of the probability, so that tails show as well as peaks."""
    falling = np.sort(density.clip(0), axis=None)[::-1]
    levels = np.interp(_HELD_SHARES, falling.cumsum() / falling.sum(), falling)
    colours = [to_rgba(MODEL_COLOUR, alpha) for alpha in np.linspace(0.12, 1, len(levels))]
    panel.contourf(across, up, density.T, [*np.unique(levels), np.inf], colors=colours)


def _beside_the_data(
    observed: Floats, names: Sequence[str]
) -> tuple[Figure, dict[tuple[int, int], Axes]]:
    """The data's panels, drawn, and the circuit's by pair, empty."""
    pairs = shown_pairs(len(names))
    titles = [title for title in ("data", "circuit") for _ in pairs]
    figure, axes = asset_panels(titles, max(len(pairs), 2))
    observed = _thinned(observed)
    low, high = np.nanmin(observed, axis=1), np.nanmax(observed, axis=1)
    limits = np.column_stack([low - (high - low) / 10, high + (high - low) / 10])
    for panel, (across, up) in zip(axes, pairs * 2, strict=True):
        panel.set(xlabel=label(names[across]), ylabel=label(names[up]))
        panel.locator_params(nbins=5)
        if (high > low).all():
            panel.set(xlim=limits[across], ylim=limits[up])
    for panel, pair in zip(axes, pairs, strict=False):
        _scatter(panel, observed[list(pair)], DATA_COLOUR)
    return figure, dict(zip(pairs, axes[len(pairs) :], strict=True))


def _thinned(observed: Floats) -> Floats:
    return observed[:, :: -(-observed.shape[1] // _MOST_POINTS)]


def _scatter(panel: Axes, points: Floats, colour: str) -> None:
    panel.plot(*points, ".", color=colour, markersize=2.5, alpha=0.6)
