"""Pair plots: the data beside a model's samples, two series at a time."""

from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np
from matplotlib.figure import Figure

from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, label
from qpg_cli.reporting.fit_figures import asset_panels

_MOST_PAIRS = 4
_MOST_POINTS = 3000


def shown_pairs(count: int) -> list[tuple[int, int]]:
    """Neighbours first, so that the few panels show as many series as they can."""
    pairs = sorted(combinations(range(count), 2), key=lambda pair: (pair[1] - pair[0], pair[0] % 2))
    return list(islice(pairs, _MOST_PAIRS))


def pair_figure(observed: Floats, generated: Floats, names: Sequence[str]) -> Figure:
    """Each array has a row a series. Both get as many points, on the same axes."""
    pairs = shown_pairs(len(names))
    titles = [title for title in ("data", "circuit") for _ in pairs]
    figure, axes = asset_panels(titles, max(len(pairs), 2))
    observed = observed[:, :: -(-observed.shape[1] // _MOST_POINTS)]
    clouds = ((observed, DATA_COLOUR), (generated[:, : observed.shape[1]], MODEL_COLOUR))
    low, high = np.nanmin(observed, axis=1), np.nanmax(observed, axis=1)
    limits = np.column_stack([low - (high - low) / 10, high + (high - low) / 10])
    panels = iter(axes)
    for points, colour in clouds:
        for across, up in pairs:
            panel = next(panels)
            panel.plot(points[across], points[up], ".", color=colour, markersize=2.5, alpha=0.6)
            panel.set(xlabel=label(names[across]), ylabel=label(names[up]))
            panel.locator_params(nbins=5)
            if (high > low).all():
                panel.set(xlim=limits[across], ylim=limits[up])
    return figure
