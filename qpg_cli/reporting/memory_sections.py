"""What `qpg explain` says about a circuit's memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpg_cli.optics import Floats
from qpg_cli.optics.memory import Responses
from qpg_cli.reporting.content import Picture, Section, Table

_SHOCKS = {
    "market_fall": "The market falls",
    "market_rise": "The market rises",
    "own_fall": "One asset falls alone",
}
# A smaller change in volatility is lost in the paths' own noise.
_LEAST_EFFECT = 0.02


@dataclass(frozen=True)
class Aftermath:
    """The rise in volatility on the row after a shock, and the rows until half of it is gone."""

    rise: float
    half_life: int | None

    @classmethod
    def of(cls, ratios: Floats) -> "Aftermath":
        rise = float(ratios[0] - 1)
        faded = np.flatnonzero(ratios - 1 < rise / 2)
        return cls(rise, int(faded[0]) if rise > _LEAST_EFFECT and len(faded) else None)


def _curves(responses: Responses) -> dict[str, Floats]:
    curves = {name: getattr(responses, name) for name in _SHOCKS}
    return {name: curve for name, curve in curves.items() if curve is not None}


def memory_summary(responses: Responses) -> dict[str, Any]:
    return {
        "shock_deviations": responses.shock,
        **{name: vars(Aftermath.of(curve)) for name, curve in _curves(responses).items()},
        "correlation_share": responses.drift_share,
        "correlation_half_life": responses.drift_half_life,
    }


def memory_section(responses: Responses, day: str | None) -> Section:
    found = {name: Aftermath.of(curve) for name, curve in _curves(responses).items()}
    fall, rise = found["market_fall"], found["market_rise"]
    text = (
        "Earlier rows set each day's linear map; the circuit shown here is that of "
        f"{day}. After the market falls by {responses.shock:g} standard deviations, its volatility "
        f"changes by {fall.rise:+.0%}, and after as large a rise by {rise.rise:+.0%}."
    )
    if fall.half_life:
        text += f" Half of a fall's effect is gone in {fall.half_life} rows."
    if responses.drift_half_life:
        text += (
            f" Correlations follow a lasting change {responses.drift_share:.0%} of the way, with a "
            f"half-life of {responses.drift_half_life:.0f} rows."
        )
    table = Table(
        f"After a shock of {responses.shock:g} standard deviations",
        ("Shock", "Next row's volatility", "Half-life (rows)"),
        [[_SHOCKS[name], f"{each.rise:+.0%}", each.half_life] for name, each in found.items()],
        "Paths with the shock, against the same paths without it, from a day of long-run "
        "volatility. The market is the leading factor. An asset's figures are a mean over assets.",
    )
    return Section("What the memory learnt", [text], [table], [_response_picture(responses)])


def _response_picture(responses: Responses) -> Picture:
    from matplotlib.ticker import PercentFormatter

    from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, OTHER_COLOUR, panels, picture

    figure, (axes,) = panels(1, (6.5, 3))
    colours = (MODEL_COLOUR, OTHER_COLOUR, DATA_COLOUR)
    for (name, curve), colour in zip(_curves(responses).items(), colours, strict=False):
        axes.semilogx(np.arange(1, len(curve) + 1), curve - 1, color=colour, label=_SHOCKS[name])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Rows after the shock", ylabel="Extra volatility")
    axes.legend(frameon=False)
    return picture("memory", "How long a shock lasts.", figure)
