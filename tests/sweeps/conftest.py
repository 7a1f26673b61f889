import pytest

from qpg_cli.reporting import sweep_figure


@pytest.fixture(autouse=True)
def quick_plots(monkeypatch):
    """Drawing takes longer than the sweeps here. test_figure.py draws for real."""
    monkeypatch.setattr(sweep_figure, "rendered", lambda figure: b"not drawn")
