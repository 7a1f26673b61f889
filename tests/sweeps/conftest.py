import pytest

from qpg_cli.reporting import canvas, sweep_figure


@pytest.fixture(autouse=True)
def quick_plots(monkeypatch):
    """Drawing takes longer than the sweeps here. test_figure.py draws for real."""
    for module in (canvas, sweep_figure):
        monkeypatch.setattr(module, "rendered", lambda *_, **__: b"not drawn")
