import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.config.schema import Config
from qpg_cli.explanation.explanation import Explanation
from qpg_cli.explanation.factors import sources_of
from qpg_cli.optics.gates import gate_list
from qpg_cli.reporting.circuit_diagram import circuit_figure
from qpg_cli.reporting.explanation_sections import explanation_sections
from qpg_cli.reporting.explanation_tables import correlation_tables
from qpg_cli.reporting.text_diagram import circuit_sketch
from tests.support.circuits import random_circuit
from tests.support.laboratory import NEW_CIRCUITS, model_of, tails_circuit
from tests.support.markets import price_table

MARKS = {"┬": "beamsplitter", "[K]": "kerr", "●": "cross_kerr", "[~]": "drive", "[a]": "subtract"}
STOCKS, BONDS = ["S1", "S2", "S3"], ["B1", "B2", "B3"]


@pytest.mark.parametrize("ansatz", ["pairs", "single", "tails"])
def test_a_reader_sees_the_market_and_stocks_against_bonds(qpg, ansatz):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(400, 2)) @ [[1.5] * 6, [0.9] * 3 + [-0.9] * 3]
    returns = 0.01 * (factors + 0.5 * rng.normal(size=(400, 6)))
    pd.DataFrame(np.exp(returns.cumsum(0)), price_table(400).index, STOCKS + BONDS).to_csv("m.csv")
    qpg("train", "m.csv", settings=[f"circuit.ansatz={ansatz}"])
    told = qpg("explain", "m", "--json").json
    factors = told["stretch"] or [f for source in told["sources"] for f in source["factors"]]
    first, second = sorted(factors, key=lambda factor: -factor["share"])[:2]
    assert first["pattern"] == "market: all together"
    sides = [
        {name[0] for name in side.split(", ")} for side in second["pattern"].split(" against ")
    ]
    assert sides in ([{"S"}, {"B"}], [{"B"}, {"S"}])
    for layer in (told["sources"], factors):
        assert sum(part["share"] for part in layer) == pytest.approx(1)
    np.testing.assert_allclose(told["layers"][-1]["correlation"], np.corrcoef(returns[1:].T))
    assert second["pattern"] in Path(told["report"]).read_text(encoding="utf-8")


def test_the_terminal_shows_every_part(qpg, prices):
    qpg("train", prices, settings=["circuit.transmission=0.8", "circuit.kappa=0.001"])
    shown = qpg("explain", "prices").stdout
    for part in ("[K]", "D A", "Photons", "Loads on", "lithium niobate", "vacuum noise", "angles"):
        assert part in shown
    assert "Correlations after: mesh" in shown
    assert "Correlations after: kerr" not in shown  # it changes nothing that the eye can see


def test_a_phase_error_is_one_in_every_column(qpg, shared):
    qpg("train", shared / "data" / "twenty.csv", settings=["circuit.ansatz=pairs"])
    told = qpg("explain", "twenty", "--json").json
    worst = {damage["settings"]: damage["max_residual"] for damage in told["sensitivity"]}
    assert worst["phases"] > worst["jitter"] == pytest.approx(0.33, abs=0.02)
    assert told["loss_sensitivity"][1]["max_residual"] == pytest.approx(0.34, abs=0.005)


@pytest.mark.parametrize("name", ["digital", "chip", "any order"])
def test_every_part_of_a_new_circuit_is_explained(name):
    model = model_of(NEW_CIRCUITS[name])
    explanation = Explanation.of(model, model.circuit.correlation())
    sections = explanation_sections(explanation, Config(name="any", data={"path": "any.csv"}))
    assert all(table.rows for section in sections for table in section.tables)
    told = json.loads(json.dumps(explanation.summary(), allow_nan=False))
    assert told["layers"][-1]["mse_full"] < 1e-18
    assert (told["sources"][0]["share"] is None) == (name == "any order")
    assert len(told["drives"]) == len(model.circuit.drives)


def test_a_chips_detectors_carry_their_assets_names():
    circuit = NEW_CIRCUITS["chip"]
    sketch = circuit_sketch(circuit, "ABCDE")
    assert [line[-1] for line in sketch.lines[1:]] == ["ABCDE"[asset] for asset in circuit.order]
    assert "loses 0.2 dB" in sketch.caption
    wanted = pd.DataFrame(circuit.correlation(), *[model_of(circuit).assets] * 2)
    last = correlation_tables(Explanation.of(model_of(circuit), wanted.to_numpy()))[-1]
    names = list(last.columns[1:])
    shown = np.array([row[1:] for row in last.rows], float)
    np.testing.assert_allclose(shown, wanted.loc[names, names], atol=0.055)


def test_a_sources_phase_is_wrapped_as_in_the_export():
    circuit = replace(random_circuit("single", 3), phases=np.array([0.5, 4.0, -0.5]))
    phases = [source.phase for source in sources_of(circuit)]
    assert phases == pytest.approx([0.5, 4 - 2 * np.pi, -0.5])


def test_export_and_verify_say_that_a_calibrated_run_has_errors(qpg, prices):
    def told():
        exported = qpg("export", "prices", "--out", "sheet.csv", "--json").json
        verified = qpg("verify", "prices", "--simulator", "piquasso", "--json").json
        return ["errors" in " ".join(t) for t in (exported["notes"], verified["not_checked"])]

    qpg("train", prices, settings=["circuit.ansatz=single"])
    assert told() == [False, False]
    qpg("sample", "prices", "--units", "raw", "--chip-errors", 0.05, "--out", "shots.npy")
    qpg("calibrate", "prices", "--shots", "shots.npy")
    assert told() == [True, True]


@pytest.mark.parametrize("assets", [["A"], [f"T{i}" for i in range(130)]], ids=len)
def test_one_mode_and_a_singular_wide_target_are_explained(qpg, assets):
    price_table(60, assets).to_csv("p.csv")
    qpg("train", "p.csv", settings=["circuit.ansatz=single", "circuit.bounds.squeezing=[0,0]"])
    result = qpg("explain", "p")
    assert result.status == 0
    assert len(result.stdout.splitlines()) < 160


@pytest.mark.parametrize(
    "circuit",
    [
        random_circuit("pairs", 5, kappa=0.1),
        tails_circuit(4),
        NEW_CIRCUITS["digital"],
        NEW_CIRCUITS["any order"],
    ],
)
def test_the_diagrams_show_every_gate(circuit):
    assets, gates = model_of(circuit).assets, list(gate_list(circuit))
    typed = "".join(circuit_sketch(circuit, assets).lines)
    for mark, kind in MARKS.items():
        assert typed.count(mark) == sum(gate.kind == kind for gate in gates)
    drawn = {text.get_text() for text in circuit_figure(circuit, assets).axes[0].texts}
    angles = {f"{gate.value:.2f}" for gate in gates if gate.kind == "beamsplitter"}
    assert angles | set(assets) <= drawn


def test_a_wide_circuits_diagrams_show_a_corner():
    circuit = random_circuit("pairs", 60)
    assets = model_of(circuit).assets
    lines = circuit_sketch(circuit, assets).lines
    assert max(map(len, lines)) < 80
    assert "52 more modes" in lines[-1]
    assert circuit_figure(circuit, assets).get_size_inches().max() < 12
