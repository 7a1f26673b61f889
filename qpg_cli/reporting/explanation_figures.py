"""Figures of what each part of a circuit does."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qpg_cli.explanation.explanation import Explanation
from qpg_cli.explanation.factors import Factor
from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import name_ticks

# Margins are set by hand, in inches: an automatic layout would double the time to draw.
MOST_FACTORS = 12
MOST_ASSETS = 48
_MOST_NUMBERED = 6
_MOST_UNMIXED = 30


def _heat_map(axes: Axes, matrix: Floats, is_numbered: bool, font: float) -> None:
    axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(matrix) if is_numbered else ():
        if abs(value) >= 0.005:
            ink = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", c=ink, size=font)


def placed(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def layers_figure(explanation: Explanation) -> Figure:
    stages, modes = explanation.telling_stages, len(explanation.target)
    count = len(stages)
    rows = -(-count // 4)
    columns, side, pitch = -(-count // rows), 2.2, 2.75
    figure = Figure((columns * pitch + 1.0, rows * pitch + 0.1))
    for index, stage in enumerate(stages):
        row, column = divmod(index, columns)
        axes = placed(figure, 0.45 + column * pitch, 0.3 + (rows - 1 - row) * pitch, side, side)
        # Before the mesh only neighbours are correlated, which a whole wide matrix would hide.
        is_mixed = np.abs(np.triu(stage.correlation, 2)).max() > 0
        shown = modes if is_mixed else min(modes, _MOST_UNMIXED)
        ticks = range(0, shown, -(-shown // 5) if shown > _MOST_NUMBERED else 1)
        _heat_map(axes, stage.correlation[:shown, :shown], modes <= _MOST_NUMBERED, 7)
        corner = f" (first {shown})" if shown < modes else ""
        axes.set(xticks=ticks, yticks=ticks)
        axes.set_title(f"after {stage.layer}{corner}", size=10, y=1, pad=4)
        axes.tick_params(labelsize=8, length=2)
    bar = placed(figure, columns * pitch + 0.1, 0.3, 0.12, side)
    figure.colorbar(axes.images[0], cax=bar, label="correlation", ticks=(-1, 0, 1))
    return figure


def loadings_figure(factors: Sequence[Factor], assets: Sequence[str]) -> Figure:
    """A row for each factor. Of many assets, those that load most on each factor are kept."""
    factors = factors[:MOST_FACTORS]
    shown = list(range(len(assets)))
    if len(assets) > MOST_ASSETS:
        ranks = zip(*(factor.strongest(MOST_ASSETS) for factor in factors), strict=True)
        shown = list(dict.fromkeys(asset for rank in ranks for asset in rank))[:MOST_ASSETS]
        loadings = np.array([factor.loadings for factor in factors])
        relative = np.abs(loadings) / np.abs(loadings).max(axis=1, keepdims=True)
        shown.sort(key=lambda asset: int(relative[:, asset].argmax()))
    names = [assets[asset] for asset in shown]
    width, height = min(0.6 * len(shown), 8), max(0.32 * len(factors), 0.9)
    below = 0.3 + 0.09 * min(max(map(len, names)), 18)
    figure = Figure((width + 3.3, height + below + 0.15))
    axes = placed(figure, 2.3, below, width, height)
    _heat_map(axes, np.array([factor.loadings[shown] for factor in factors]), len(shown) <= 12, 8)
    name_ticks(axes.xaxis, names, MOST_ASSETS)
    axes.set_yticks(range(len(factors)), [f"{f.name}: {f.share:.0%}" for f in factors], size=9)
    bar = placed(figure, width + 2.45, below, 0.12, height)
    figure.colorbar(axes.images[0], cax=bar, label="loading", ticks=(-1, 0, 1))
    return figure
