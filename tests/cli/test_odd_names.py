"""Asset names stay text wherever they are written, and keep their spelling when read back."""

import csv
import json
import runpy
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import piquasso as pq
import pytest
from matplotlib.backends.backend_agg import RendererAgg

from qpg_cli.files.tables import from_text
from qpg_cli.optics.gates import gate_list
from qpg_cli.reporting.content import one_line
from qpg_cli.store.trained import TrainedRun
from tests.support.markets import price_table

NAMES = [
    'a"b"""c\'\'\'d',
    r"$\nosuch{$",
    "<script>x</script>",
    "x\nSgate(9) | 0",
    "=SUM(A1,B1)",
    "[red]é\\\x1b[2J",
]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def cells(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def drawn(monkeypatch):
    """Every text that reaches a plot, and whether it was drawn as mathematics."""
    texts, draw_text = {}, RendererAgg.draw_text

    def recording(self, gc, x, y, text, prop, angle, ismath=False, mtext=None):
        texts[text] = ismath
        return draw_text(self, gc, x, y, text, prop, angle, ismath, mtext)

    monkeypatch.setattr(RendererAgg, "draw_text", recording)
    return texts


def test_odd_names_stay_text(qpg, drawn, monkeypatch, capsys):
    price_table(120, NAMES).to_csv("odd.csv", encoding="utf-8")
    settings = ["circuit.ansatz=tails", "sample.shots=500"]
    run = Path(qpg("run", "odd.csv", "--json", settings=settings).json["run"])
    commands = [
        ("fetch", "odd.csv", "--out", "fetched.csv"),
        ("train", run / "config.yaml"),
        ("sample", run, "--out", "samples.parquet"),
        ("explain", run),
        ("evaluate", run, "--on", "fetched.csv"),
        ("compare", run, "odd"),
        *(("export", run, "--out", f"circuit.{suffix}") for suffix in ("csv", "py", "xbb")),
    ]
    shown = ""
    for command in commands:
        result = qpg(*command)
        assert result.status == 0, result.stderr
        shown += result.stdout + result.stderr
    assert all(one_line(name) in shown for name in NAMES)
    assert "\x1b" not in shown
    assert "\nSgate" not in shown

    for version in run.parent.glob("v*"):
        again = TrainedRun.open(version)
        assert list(again.model.assets) == list(again.dataset.assets) == NAMES
    assert qpg("fetch", "fetched.csv", "--json").json["assets"] == NAMES
    assert list(pd.read_parquet("samples.parquet")) == NAMES

    for path in set(Path().rglob("*.csv")) - {Path("odd.csv")}:
        assert not [cell for row in cells(path) for cell in row if cell.startswith("=")], path
    assert [from_text(cell) for cell in cells(run / "samples.csv")[0]] == NAMES
    assert [from_text(row[-1]) for row in cells("circuit.csv") if row[1] == "scale"] == NAMES

    pages = [Page(path) for path in run.rglob("*.html")]
    assert len(pages) == 3
    for page in pages:
        assert "script" not in page.tags
        assert all(name in page.text for name in NAMES)
    assert [drawn[one_line(name)] for name in NAMES] == [False] * len(NAMES)

    monkeypatch.setattr(sys, "argv", ["circuit.py"])
    runpy.run_path("circuit.py", run_name="__main__")
    assert json.loads(capsys.readouterr().out)["assets"] == NAMES
    lines = Path("circuit.xbb").read_text(encoding="ascii").splitlines()
    assert [json.loads(line.split(" asset ")[1]) for line in lines if "# mode " in line] == NAMES
    program = pq.Program()
    program.load_blackbird("circuit.xbb")
    gates = gate_list(TrainedRun.open(run).model.circuit)
    assert len(program.instructions) == sum(gate.kind != "drive" for gate in gates)
