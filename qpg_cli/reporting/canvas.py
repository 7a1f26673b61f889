"""What all figures share. No pyplot, so there is no global state and no window."""

import io
import math
import warnings
from collections.abc import Sequence

from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from qpg_cli.reporting.content import Picture, one_line

DATA_COLOUR, MODEL_COLOUR, OTHER_COLOUR = "#8c96a3", "#c8452d", "#2166ac"
_LONGEST_LABEL = 18


def label(text: str) -> str:
    """Users' text, safe to draw: Matplotlib would read what is between two $ as mathematics."""
    return one_line(text, _LONGEST_LABEL).replace("$", r"\$")


def panels(
    count: int, size: tuple[float, float], most_columns: int = 4
) -> tuple[Figure, list[Axes]]:
    """`count` axes in even rows, each `size` inches."""
    rows = math.ceil(count / most_columns)
    columns = math.ceil(count / rows)
    figure = Figure((size[0] * columns, size[1] * rows + 0.4), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def name_ticks(axis: Axis, names: Sequence[str], most: int = 25) -> None:
    """Every name if they fit, and otherwise evenly spaced ones."""
    step = math.ceil(len(names) / most)
    axis.set_ticks(
        range(0, len(names), step),
        [label(name) for name in names[::step]],
        fontsize=9 if len(names) <= 12 else 7,
        rotation=90 if axis.axis_name == "x" else 0,  # type: ignore[attr-defined]
    )


def rendered(figure: Figure, file_format: str = "png", dpi: int = 120) -> bytes:
    content = io.BytesIO()
    # A user's matplotlibrc may ask for LaTeX, which these labels are not written in.
    for text in figure.findobj(Text) if rcParams["text.usetex"] else ():
        text.set_usetex(False)
    with rc_context({"text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        # Once, here: savefig would draw the whole figure an extra time to lay it out.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(content, format=file_format, dpi=dpi)
    return content.getvalue()


def picture(name: str, caption: str, figure: Figure) -> Picture:
    return Picture(name, caption, rendered(figure))
