"""Figures of what each part of a circuit does."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qpg_cli.explanation.explanation import Explanation
from qpg_cli.explanation.factors import Factor
from qpg_cli.explanation.squeezing_budget import HARDWARE_DB
from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, OTHER_COLOUR, name_ticks

# Margins are set by hand, in inches: an automatic layout would double the time to draw.
MOST_FACTORS = 12
MOST_ASSETS = 48
_MOST_NUMBERED = 6
_MOST_UNMIXED = 30
_LEAST_MSE = 1e-7


def _heat_map(axes: Axes, matrix: Floats, is_numbered: bool, font: float) -> None:
    axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(matrix) if is_numbered else ():
        if abs(value) >= 0.005:
            ink = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", c=ink, size=font)


def _placed(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def layers_figure(explanation: Explanation) -> Figure:
    count, modes = len(explanation.stages), len(explanation.target)
    rows = -(-count // 4)
    columns, side, pitch = -(-count // rows), 2.2, 2.75
    figure = Figure((columns * pitch + 1.0, rows * pitch + 0.1))
    for index, stage in enumerate(explanation.stages):
        row, column = divmod(index, columns)
        axes = _placed(figure, 0.45 + column * pitch, 0.3 + (rows - 1 - row) * pitch, side, side)
        shown = modes if stage.is_mixed else min(modes, _MOST_UNMIXED)
        ticks = range(0, shown, -(-shown // 5) if shown > _MOST_NUMBERED else 1)
        _heat_map(axes, stage.correlation[:shown, :shown], modes <= _MOST_NUMBERED, 7)
        corner = f" (first {shown})" if shown < modes else ""
        axes.set(xticks=ticks, yticks=ticks)
        axes.set_title(f"{index + 1}. after {stage.layer}{corner}", size=10, y=1, pad=4)
        axes.tick_params(labelsize=8, length=2)
    bar = _placed(figure, columns * pitch + 0.1, 0.3, 0.12, side)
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
    axes = _placed(figure, 2.3, below, width, height)
    _heat_map(axes, np.array([factor.loadings[shown] for factor in factors]), len(shown) <= 12, 8)
    name_ticks(axes.xaxis, names, MOST_ASSETS)
    axes.set_yticks(range(len(factors)), [f"{f.name}: {f.share:.0%}" for f in factors], size=9)
    bar = _placed(figure, width + 2.45, below, 0.12, height)
    figure.colorbar(axes.images[0], cax=bar, label="loading", ticks=(-1, 0, 1))
    return figure


def hardware_figure(explanation: Explanation) -> Figure:
    figure = Figure((10.6, 3.95))
    _draw_budget(_placed(figure, 0.9, 0.55, 4.9, 3), explanation)
    _draw_sensitivity(_placed(figure, 6.9, 0.55, 3.5, 3), explanation)
    for axes in figure.axes:
        axes.set(yscale="log", ylabel="MSE_full")
        axes.minorticks_off()
        axes.yaxis.set_major_formatter("{x:.2g}")
        axes.legend(fontsize=8, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    return figure


def _draw_budget(axes: Axes, explanation: Explanation) -> None:
    points, exact_db = list(explanation.budget.allowances), explanation.budget.exact_db
    trained_db = explanation.model.circuit.squeezing_db
    limits, errors = np.array(
        [p for p in points if exact_db is None or p[0] < exact_db] or points
    ).T
    axes.plot(
        limits, np.maximum(errors, _LEAST_MSE), "o-", c=MODEL_COLOUR, ms=4, label="best found"
    )
    right = 1.08 * max(*HARDWARE_DB, trained_db, exact_db or 0)
    if exact_db is not None:
        axes.axvspan(exact_db, right, color="#d7e8d0", label=f"exact from {exact_db:.1f} dB")
    is_off_scale = explanation.mse_full < _LEAST_MSE
    name = "this run" + (f" (under {_LEAST_MSE:g})" if is_off_scale else "")
    axes.plot(trained_db, max(explanation.mse_full, _LEAST_MSE), "k*", ms=9, label=name)
    for db, hardware in HARDWARE_DB.items():
        axes.axvline(db, color=DATA_COLOUR, linestyle=":")
        place = axes.get_xaxis_transform()
        axes.text(
            db + right / 100, 0.1, f"{db:g} dB, {hardware}", transform=place, rotation=90, size=8
        )
    axes.set(xlabel="squeezing allowed, dB", xlim=(-0.4, right))


def _draw_sensitivity(axes: Axes, explanation: Explanation) -> None:
    for settings, colour in (("angles", MODEL_COLOUR), ("phases", OTHER_COLOUR)):
        errors, mse = np.array(
            [d[1:3] for d in explanation.sensitivity if d.settings == settings]
        ).T
        axes.plot(errors, np.maximum(mse, 1e-16), "o-", color=colour, ms=4, label=settings)
    axes.set(xscale="log", xlabel="error in every setting, rad")
    axes.xaxis.set_major_formatter("{x:g}")
    decades = np.log10([max(damage.mse_full, 1e-16) for damage in explanation.sensitivity])
    axes.set_ylim(10 ** np.floor(decades.min() - 0.1), 10 ** np.ceil(decades.max() + 0.1))
