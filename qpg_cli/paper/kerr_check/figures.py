"""Figures of the branch rules' errors. `rules` holds each rule's metrics, by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qpg_cli.reporting.canvas import panels

_MOST_CURVES = 10
_MOST_MARKED = 30
_ROUNDING = 1e-10  # with room for a thousand photons
_FLOOR = 1e-17  # an error of exactly zero is drawn here


def inexact(rules: dict[str, Any]) -> dict[str, Any]:
    """The rules whose phase errors are more than rounding, which would plot as noise."""
    return {
        name: rule for name, rule in rules.items() if rule.get("phase_error_raw", 0) > _ROUNDING
    }


def phase_error_figure(
    rules: dict[str, Any], kinds: Sequence[str] = ("raw", "normalised")
) -> Figure:
    """A panel for each rule and kind of error, and a curve for each κ."""
    rules = inexact(rules)
    figure, axes = panels(len(rules) * len(kinds), (4.6, 3.2), most_columns=2)
    remaining, letters = iter(axes), iter("abcd")
    for name, rule in rules.items():
        for kind in kinds:
            panel = next(remaining)
            _draw_errors(panel, _spread(rule["cases"]), kind)
            title = f"({next(letters)}) {name.capitalize()} rule, {kind}"
            panel.set(title=title, xlabel="photon number $n$", ylabel=r"phase error $\epsilon(n)$")
            if kind == "normalised" and rule["tolerance"]["phase"]:
                limit = rule["tolerance"]["phase"]
                panel.axhline(limit, color="black", linestyle="--", linewidth=1, label="tolerance")
    figure.legend(*axes[-1].get_legend_handles_labels(), loc="outside right center", fontsize=9)
    return figure


def _spread(cases: list[Any]) -> list[Any]:
    """All cases if they are few; otherwise some from the weakest gate to the strongest."""
    if len(cases) <= _MOST_CURVES:
        return cases
    ordered = sorted(cases, key=lambda case: abs(case["kappa"]))
    return [ordered[round(place)] for place in np.linspace(0, len(cases) - 1, _MOST_CURVES)]


def _draw_errors(axes: Axes, cases: list[Any], kind: str) -> None:
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(cases)))
    is_short = max(case["max_photons"] for case in cases) <= _MOST_MARKED
    for case, colour in zip(cases, colours, strict=True):
        errors = np.maximum(case["by_photon_number"][kind], _FLOOR)
        # Normalising sets the error at n = 0 to zero, which would only stretch the axis.
        photons = np.arange(int(kind == "normalised" and len(errors) > 1), len(errors))
        source = f"source {case['source']}, " if "source" in case else ""
        axes.semilogy(
            photons,
            errors[photons],
            color=colour,
            marker="o" if is_short else None,
            markersize=3.5,
            label=rf"{source}$\kappa$ = {case['kappa']:.3g}",
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.grid(alpha=0.3)
