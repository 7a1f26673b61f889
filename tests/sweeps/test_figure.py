import numpy as np
import pytest

from qpg_cli.reporting import sweep_figure
from qpg_cli.reporting.canvas import rendered


@pytest.fixture
def drawn(monkeypatch):
    def draw(rows, keys):
        figures = []
        monkeypatch.setattr(
            sweep_figure,
            "rendered",
            lambda figure: figures.append(figure) or rendered(figure),
        )
        assert sweep_figure.sweep_png("scan", rows, keys).startswith(b"\x89PNG")
        return figures[0]

    return draw


def test_the_key_with_most_values_is_the_axis_and_the_others_are_lines(drawn):
    rows = [
        {"data.path": path, "bounds": [0, most], "mse_full": scale / most}
        for path, scale in (("$a_$.csv", 1), ("b.csv", 2))
        for most in (2, 0.5, 1)
    ]
    del rows[-1]["mse_full"]  # a failed cell leaves a gap
    figure = drawn(rows, ["data.path", "bounds"])
    first, second = figure.axes[0].lines
    np.testing.assert_array_equal(first.get_xydata(), [[0.5, 2], [1, 1], [2, 0.5]])
    np.testing.assert_array_equal(second.get_ydata(), [4, np.nan, 1])
    assert [text.get_text() for text in figure.legends[0].texts] == [r"\$a_\$.csv", "b.csv"]


def test_values_without_a_scale_are_named(drawn):
    rows = [{"circuit.ansatz": name, "mse_full": 1e-30} for name in ("single", "pairs")]
    panel = drawn(rows, ["circuit.ansatz"]).axes[0]
    assert [text.get_text() for text in panel.get_xticklabels()] == ["single", "pairs"]


def test_a_mistyped_value_does_not_cost_the_axis_its_scale(drawn):
    rows = [{"k": 0.3, "mse_full": 1.0}, {"k": "x"}, {"k": 0.1, "mse_full": 2.0}]
    assert drawn(rows, ["k"]).axes[0].lines[0].get_xdata().tolist() == [0.1, 0.3]
