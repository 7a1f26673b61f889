"""What a round of calibration found, as tables and a figure."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from qpg_cli.calibration.measurement import UNLIKELY, standard_errors
from qpg_cli.calibration.rounds import Calibration
from qpg_cli.optics import Floats
from qpg_cli.optics.circuit import correlation_of
from qpg_cli.optics.device_errors import settings_of
from qpg_cli.reporting.content import Cell, Picture, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ERRORS_HEADER = ("setting", "column", "mode", "was", "error", "standard_error", "corrected")
_KINDS = ("Squeezing r", "Source phases, rad", "Splitter angles, rad")
# An error that leaves no first-order trace, such as a single mode's phase, stays this near 0.
_UNSEEN = 1e-9


def error_rows(calibration: Calibration) -> Iterator[tuple[Cell, ...]]:
    """A source's phase is the sum over a pair's modes, or twice that of a single mode.

    Columns count from 1, as on the settings sheet.
    """
    circuit, found = calibration.circuit, calibration.estimate
    firsts, (columns, modes) = circuit.layout.first.tolist(), circuit.chip.positions
    places: list[tuple[Cell, ...]] = [
        (kind, "", mode) for kind in ("squeezing", "source_phase") for mode in firsts
    ]
    places += [("angle", *place) for place in np.c_[columns + 1, modes].tolist()]
    was, now = calibration.rounds[-1].settings, settings_of(circuit.dialled)
    values = np.column_stack([was, found.errors, found.standard_errors, now]).tolist()
    return ((*place, *row) for place, row in zip(places, values, strict=True))


def calibration_tables(calibration: Calibration, target: Floats) -> list[Table]:
    rounds: list[Sequence[Cell]] = [
        (
            f"Round {number}",
            one.measured.shots,
            float(np.abs(one.measured.correlation - target).max()),
        )
        for number, one in enumerate(calibration.rounds, 1)
    ]
    expected = float(np.abs(calibration.circuit.correlation() - target).max())
    rounds.append(("Expected next, without noise", None, expected))
    both = (calibration.predicted, calibration.explained)
    titles = (
        "Largest residual",
        "… from sampling noise alone",
        "χ²",
        "Degrees of freedom",
        "p-value",
    )
    sources, found = calibration.circuit.layout.sources, calibration.estimate
    kinds = np.split(np.c_[found.errors, found.standard_errors], [sources, 2 * sources])
    return [
        Table("Shots against the data", ("", "Shots", "Largest residual"), rounds),
        Table(
            "These shots against the model",
            ("", "As the run predicted", "With the estimated errors"),
            list(zip(titles, *both, strict=True)),
            f"χ² is over all variances and covariances. A p-value under {UNLIKELY:g} is taken for "
            "more than noise. A prediction also carries the noise of the rounds before.",
        ),
        Table(
            "Estimated errors",
            ("", "RMS", "Largest", "Median standard error"),
            [
                (kind, np.sqrt(np.mean(e[:, 0] ** 2)), np.abs(e[:, 0]).max(), np.median(e[:, 1]))
                for kind, e in zip(_KINDS, kinds, strict=True)
                if (np.abs(e[:, 0]) > _UNSEEN).any()
            ],
            "errors.csv lists each one beside its corrected setting.",
        ),
    ]


def calibration_picture(
    calibration: Calibration, predicted: Floats, assets: Sequence[str]
) -> Picture:
    from qpg_cli.reporting.canvas import panels, picture  # late: Matplotlib is slow to import
    from qpg_cli.reporting.fit_figures import draw_matrix

    measured, correlation = calibration.rounds[-1].measured, correlation_of(predicted)
    noise = standard_errors(measured, correlation) + np.eye(len(assets))
    scores = (measured.correlation - correlation) / noise
    figure, (left, right) = panels(2, (6.0, 4.0))
    draw_matrix(left, scores, assets, max(np.abs(scores).max(), 4), "standard errors")
    left.set_title("Shots − prediction", y=1)
    _draw_angle_errors(figure, right, calibration)
    caption = "The measured correlations against the run's, and the error found in each splitter."
    return picture("calibration", caption, figure)


def _draw_angle_errors(figure: "Figure", axes: "Axes", calibration: Calibration) -> None:
    mesh = calibration.circuit.chip
    errors = calibration.estimate.errors[2 * calibration.circuit.layout.sources :]
    (columns, modes), grid = mesh.positions, np.full((mesh.modes, len(mesh.layers)), np.nan)
    grid[modes, columns] = grid[modes + 1, columns] = errors
    largest = max(np.abs(errors).max(initial=0), 0.01)
    extent = (0.5, len(mesh.layers) + 0.5, mesh.modes - 0.5, -0.5)
    image = axes.imshow(grid, "RdBu_r", aspect="auto", vmin=-largest, vmax=largest, extent=extent)
    axes.locator_params(integer=True)
    axes.set(title="Estimated angle errors", xlabel="Mesh column", ylabel="Mode")
    figure.colorbar(image, ax=axes, label="rad")
