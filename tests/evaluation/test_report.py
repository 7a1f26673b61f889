import json
from pathlib import Path

from qpg_cli.reporting import canvas
from tests.support.markets import price_table

HINT = "circuit.ansatz: tails"


def test_heavy_tails_get_the_hint_everywhere_and_names_stay_text(qpg):
    price_table(600, ["<script>", "$a$b$"], tail=3).to_csv("heavy.csv")
    result = qpg("run", "heavy.csv", settings=["data.holdout=0.002", "circuit.ansatz=pairs"])
    run = Path("runs/heavy/v001")
    page = (run / "report.html").read_text()
    assert HINT in result.stderr
    assert HINT in page
    assert HINT in json.loads((run / "metrics.json").read_text())["hint"]
    assert "Student t" in result.stdout
    assert "<script>" not in page
    plots = {path.stem for path in (run / "plots").iterdir()}
    assert {"qq", "log_density", "qq_held_out", "log_density_held_out"} <= plots
    assert "convergence" not in plots
    opening = page.partition("<details>")[0]
    assert all(text in opening for text in ("97.5% ES", "equal weights", "long-run", HINT))


def test_under_loss_a_tails_report_never_shows_the_lossless_likelihood(qpg, monkeypatch):
    monkeypatch.setattr(canvas, "rendered", lambda _: b"")
    price_table(300, ["A", "B"], tail=3).to_csv("heavy.csv")
    lossless = qpg("run", "heavy.csv", "--json", settings=["circuit.ansatz=tails"]).json
    assert lossless["hint"] is None
    shown = f"{lossless['log_likelihood']:.3f}<"
    assert shown in Path(lossless["report"]).read_text()
    result = qpg("evaluate", "heavy", "--transmission", 0.8)
    (page,) = Path(lossless["run"]).glob("evaluations/loss-*/report.html")
    assert shown not in page.read_text()
    assert "no exact form" in page.read_text()
    assert "no exact form" in result.stdout


def test_values_get_pair_plots_and_no_portfolio_unless_they_have_weights(qpg, monkeypatch):
    monkeypatch.setattr(canvas, "rendered", lambda _: b"")
    price_table().diff().dropna().to_csv("values.csv")
    result = qpg("run", "values.csv", settings=["data.kind=values", "circuit.ansatz=pairs"])
    assert Path("runs/values/v001/plots/pairs.png").exists()
    assert "Portfolio" not in result.stdout
    assert "weights B 2" in qpg("evaluate", "values", settings=["evaluate.weights={B: 2}"]).stdout
