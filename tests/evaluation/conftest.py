import pytest

from qpg_cli.reporting.evaluation_report import EvaluationReport


@pytest.fixture
def no_pictures(monkeypatch):
    """An empty page: drawing takes nearly all of an evaluation's time."""
    monkeypatch.setattr(EvaluationReport, "sections", lambda _: [])
