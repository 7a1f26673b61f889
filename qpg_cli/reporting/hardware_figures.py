"""Figures of what less squeezing, loss and phase noise do to a fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qpg_cli.explanation.explanation import Explanation
from qpg_cli.explanation.squeezing_budget import Budget
from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, OTHER_COLOUR
from qpg_cli.reporting.explanation_figures import placed

_LEAST_MSE = 1e-7
_WIDTH, _GUTTER = 10.4, 0.9  # inches


def _side_by_side(count: int) -> tuple[Figure, list[Axes]]:
    pitch = _WIDTH / max(count, 2)
    figure = Figure((pitch * count + 0.2, 3.6))
    return figure, [
        placed(figure, _GUTTER + i * pitch, 0.55, pitch - _GUTTER, 2.65) for i in range(count)
    ]


def _legend(axes: Axes) -> None:
    axes.legend(fontsize=8, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)


def budget_figure(explanation: Explanation, budget: Budget) -> Figure:
    """A panel for each quantity that the squeezing changes."""
    points = [p for p in budget.allowances if p.squeezing_db < (budget.exact_db or np.inf)]
    limits, mse, kurtosis, likelihood = np.array(points, float).T
    curves = {
        "MSE_full": (np.maximum(mse, _LEAST_MSE), max(explanation.mse_full, _LEAST_MSE)),
        "mean excess kurtosis": (kurtosis, budget.excess_kurtosis),
        "log-likelihood, change a row": (likelihood, 0.0),
    }
    shown = {name: curve for name, curve in curves.items() if np.isfinite(curve[0]).any()}
    if len(shown) > 1 and mse[1:].max() < _LEAST_MSE:
        del shown["MSE_full"]
    figure, panels = _side_by_side(len(shown))
    trained_db = explanation.model.circuit.squeezing_db
    right = 1.08 * max(*budget.hardware, trained_db, budget.exact_db or 0)
    for axes, (name, (values, trained)) in zip(panels, shown.items(), strict=True):
        axes.plot(limits, values, "o-", c=MODEL_COLOUR, ms=4, label="with the limit")
        floor = f" (under {_LEAST_MSE:g})" if trained == _LEAST_MSE else ""
        axes.plot(trained_db, trained or 0, "k*", ms=9, label=f"this run{floor}")
        if (exact_db := budget.exact_db) is not None:
            axes.axvspan(exact_db, right, color="#d7e8d0", label=f"exact from {exact_db:.1f} dB")
        for db, hardware in budget.hardware.items():
            axes.axvline(db, color=DATA_COLOUR, linestyle=":")
            place = axes.get_xaxis_transform()
            axes.text(db + right / 100, 0.1, hardware, transform=place, rotation=90, size=8)
        axes.set(xlabel="squeezing allowed, dB", xlim=(-0.4, right), ylabel=name)
        if name == "MSE_full":
            axes.set_ylabel(f"MSE_full, shown from {_LEAST_MSE:g}")
            _logarithmic(axes)
    _legend(panels[0])
    return figure


def flaws_figure(explanation: Explanation) -> Figure:
    figure, (of_loss, of_phases) = _side_by_side(2)
    place, losses, _, residuals = zip(*explanation.loss, strict=True)
    of_loss.plot(losses, residuals, "o-", c=MODEL_COLOUR, ms=4)
    of_loss.set(
        xlabel=f"loss in each of the {place[0]}, dB", xlim=0, ylim=(0, 1.1 * max(*residuals, 1e-9))
    )
    styles = {
        "angles": ("fixed, in the angles", DATA_COLOUR),
        "phases": ("fixed, in the phases", OTHER_COLOUR),
        "jitter": ("jitter", MODEL_COLOUR),
    }
    for settings, (name, colour) in styles.items():
        if found := [damage for damage in explanation.sensitivity if damage.settings == settings]:
            _, errors, _, residuals = zip(*found, strict=True)
            of_phases.plot(errors, np.maximum(residuals, 1e-9), "o-", c=colour, ms=4, label=name)
    of_phases.set(xscale="log", xlabel="error, rad")
    of_phases.xaxis.set_major_formatter("{x:g}")
    _logarithmic(of_phases)
    _legend(of_phases)
    for axes in (of_loss, of_phases):
        axes.set(ylabel="largest residual")
    return figure


def _logarithmic(axes: Axes) -> None:
    """Whole decades, so that there are always two labelled ticks."""
    low, high = np.log10(axes.dataLim.intervaly)
    axes.set(yscale="log", ylim=(10 ** np.floor(low - 0.1), 10 ** np.ceil(high + 0.1)))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter("{x:.2g}")
