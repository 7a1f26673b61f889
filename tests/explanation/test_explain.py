from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qpg_cli.optics.gates import gate_list
from qpg_cli.reporting.circuit_diagram import circuit_figure
from qpg_cli.reporting.text_diagram import circuit_sketch
from tests.support.circuits import random_circuit
from tests.support.laboratory import model_of, tails_circuit
from tests.support.markets import price_table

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
    layers = ("squeezers", "phases", "kerr", "mesh", "loss")
    for part in ("[K]", "D A", "Photons", "Loads on", "lithium niobate", "vacuum noise", "angles"):
        assert part in shown
    assert all(f"Correlations after: {layer}" in shown for layer in layers)


@pytest.mark.parametrize("assets", [["A"], [f"T{i}" for i in range(130)]], ids=len)
def test_one_mode_and_a_singular_wide_target_are_explained(qpg, assets):
    price_table(60, assets).to_csv("p.csv")
    qpg("train", "p.csv", settings=["circuit.ansatz=single", "circuit.bounds.squeezing=[0,0]"])
    result = qpg("explain", "p")
    assert result.status == 0
    assert len(result.stdout.splitlines()) < 160


@pytest.mark.parametrize("circuit", [random_circuit("pairs", 5, kappa=0.1), tails_circuit(4)])
def test_the_diagrams_show_every_gate(circuit):
    assets, gates = model_of(circuit).assets, list(gate_list(circuit))
    typed = "".join(circuit_sketch(circuit, assets).lines)
    for mark, kind in {"┬": "beamsplitter", "[K]": "kerr", "●": "cross_kerr"}.items():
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
