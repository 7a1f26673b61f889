from pathlib import Path

import pytest
import yaml

from qpg_cli.config.loading import load_config
from qpg_cli.workflows.references import as_config
from tests.support.markets import price_table


@pytest.mark.parametrize(
    ("setting", "ansatz"),
    [
        ("sample.seed=1", "tails"),
        ("data.kind=correlation", "pairs"),
        ("train.method=direct", "pairs"),
        ("circuit.kappa=0", "pairs"),
        ("circuit.bounds.squeezing=[0,1]", "pairs"),
        ("circuit.transmission=1", "pairs"),
        ("sweep.grid.circuit.kappa=[0,0.1]", "pairs"),
    ],
)
def test_rows_get_tails_unless_a_key_describes_the_papers_circuit(prices, setting, ansatz):
    assert load_config(prices, [setting]).circuit.ansatz == ansatz
    assert as_config(load_config(prices), [setting]).circuit.ansatz == ansatz


@pytest.mark.parametrize(
    ("rows", "ansatz", "correlation"),
    [(30, None, "shrunk"), (31, None, "sample"), (30, "single", "sample")],
)
def test_the_choices_are_told_and_stored(qpg, rows, ansatz, correlation):
    price_table(rows).to_csv("short.csv")
    result = qpg("train", "short.csv", settings=[f"circuit.ansatz={ansatz or ''}"])
    stored = yaml.safe_load(Path("runs/short/v001/config.yaml").read_text())
    assert stored["circuit"]["ansatz"] == (ansatz or "tails")
    assert stored["data"]["correlation"] == correlation
    assert ("The ansatz is tails" in result.stderr) == (ansatz is None)


def test_circuits_that_cannot_be_are_refused(qpg, prices):
    strong = ["circuit.kappa=0.1", "circuit.bounds.squeezing=[0,3]"]
    assert qpg("train", prices, settings=strong).refused("r = 2", "circuit.kappa")
    assert qpg("train", prices, settings=["circuit.ansatz=pears"]).refused("'pairs'")
