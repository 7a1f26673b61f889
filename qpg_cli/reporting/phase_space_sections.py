"""Wigner functions, what is easy, and the distribution after each layer."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qpg_cli import progress
from qpg_cli.evaluation import fourier
from qpg_cli.model import Model
from qpg_cli.optics.circuit import Circuit
from qpg_cli.optics.phase_space import PhaseSpace
from qpg_cli.reporting.canvas import MODEL_COLOUR, label, panels, picture
from qpg_cli.reporting.content import Cell, Section, Table
from qpg_cli.reporting.pair_figures import shade_density

_MOST_PLOTTED, _MOST_LISTED = 8, 24
_GRID_POINTS = 201
_DEVIATIONS = 4.5  # shown on each side of a mean
_EXACT_BELOW = 10**6  # larger counts of branches are shown as powers of ten


def phase_space_sections(model: Model, space: PhaseSpace | None) -> list[Section]:
    if space is None:
        return []
    order = sorted(range(len(space.sources)), key=lambda mode: -space.sources[mode].negativity)
    which = f" The {_MOST_PLOTTED} most negative of {len(order)}." * (len(order) > _MOST_PLOTTED)
    wigner = picture(
        "wigner",
        f"Each source's Wigner function as it enters the first mesh. Blue is negative.{which}",
        _wigner_figure(space, sorted(order[:_MOST_PLOTTED])),
    )
    layers = picture(
        "distributions",
        "The exact density that detectors on the first modes would see after each layer, and at "
        "the end that of the first series, in standard deviations.",
        _layers_figure(model),
    )
    return [
        Section("What each layer does to the distribution", pictures=[layers]),
        Section("What is easy", [space.sentence()], [_table(space, order)], [wigner]),
    ]


def _table(space: PhaseSpace, order: Sequence[int]) -> Table:
    rows: list[list[Cell]] = []
    for mode in sorted(order[:_MOST_LISTED]):
        *figures, branches = space.sources[mode]
        rows.append(
            [str(mode), *figures, branches if branches < _EXACT_BELOW else f"{branches:.1e}"]
        )
    which = f" The {_MOST_LISTED} most negative of {len(order)}." * (len(order) > _MOST_LISTED)
    return Table(
        "Wigner negativity",
        ("Mode", "Photons", "Negativity", "Gone at transmission", "Branches"),
        rows,
        "Negativity is the volume below zero as the mode enters the first mesh, and counts as gone "
        f"under 1e-9. Branches are for all the mode's gates, and multiply across modes.{which}",
    )


def _wigner_figure(space: PhaseSpace, modes: Sequence[int]) -> Figure:
    figure, axes = panels(len(modes), (3.3, 3.2))
    for mode, panel in zip(modes, axes, strict=True):
        source = space.sources[mode]
        reach = 3 * np.sqrt(source.mean_photons) + 3
        grid = np.linspace(-reach, reach, _GRID_POINTS)
        values = space.wigner[mode](grid, grid).T
        top, extent = np.abs(values).max(), (-reach, reach, -reach, reach)
        panel.imshow(values, "RdBu_r", vmin=-top, vmax=top, origin="lower", extent=extent)
        panel.set(title=f"mode {mode}: negativity {source.negativity:.2g}", xlabel="x", ylabel="p")
    return figure


def _layers_figure(model: Model) -> Figure:
    stages = model.circuit.after_each_layer()
    figure, axes = panels(len(stages) + 1, (2.9, 2.7), 5)
    for (name, circuit), panel in zip(
        progress.track(stages, "Following the layers"), axes, strict=False
    ):
        _draw_density(panel, circuit, ("x of mode 0", "x of mode 1"), is_standard=False)
        panel.set_title(name)
    _draw_density(axes[-1], model.circuit, [label(name) for name in model.assets], is_standard=True)
    axes[-1].set_title("loss and linear map" if model.circuit.is_lossy else "linear map")
    return figure


def _draw_density(panel: Axes, circuit: Circuit, names: Sequence[str], is_standard: bool) -> None:
    standard = np.linspace(-_DEVIATIONS, _DEVIATIONS, _GRID_POINTS)
    axes = circuit.mean() + np.outer(standard, np.sqrt(circuit.covariance().diagonal()))
    axes = np.array([standard, standard]) if is_standard else axes.T
    if circuit.modes == 1:
        marginal = fourier.marginals(circuit)[0]
        density = np.interp(standard, marginal.points, marginal.density)
        panel.fill_between(axes[0], density, color=MODEL_COLOUR)
        panel.set(xlabel=names[0], yticks=[])
        return
    density = fourier.PairDistribution.of(circuit, 0, 1).density(standard, standard)
    shade_density(panel, axes[0], axes[1], density)
    panel.set(xlabel=names[0], ylabel=names[1])
    panel.set_aspect("equal", "datalim")
