"""A command uses the model that was named, as it was trained, and never writes over an input."""

import json
import os
import shutil
from pathlib import Path

import pytest

from qpg_cli.store.samples import store_samples
from qpg_cli.workflows.other_data import read_other
from qpg_cli.workflows.references import open_run
from qpg_cli.workflows.train import train
from tests.support.markets import price_table

PAIRS = "circuit.ansatz=pairs"
YAML = "data: {path: prices.csv}\ncircuit: {ansatz: pairs}\n"


def trained(source="prices.csv", *settings):
    return train(source, [PAIRS, *settings]).summary["run"]


def written(path, seed=0):
    Path(path).parent.mkdir(exist_ok=True)
    price_table(seed=seed).to_csv(path)
    return path


def append(path, text):
    Path(path).write_text(Path(path).read_text() + text)


@pytest.mark.parametrize("command", ["sample", "export"])
def test_no_spelling_of_the_data_is_an_output(qpg, prices, command):
    run, before = trained(), prices.read_bytes()
    Path("link.csv").symlink_to(prices)
    Path("here").symlink_to(".")
    os.link(prices, "hard.csv")
    for out in (prices, "runs/../prices.csv", "link.csv", "here/prices.csv", "hard.csv"):
        for named in (run, "prices", "prices.csv"):
            qpg(command, named, "--out", out).refused("input")
    assert prices.read_bytes() == before
    assert [qpg(command, run, "--out", "out.csv").status for _ in range(2)] == [0, 0]
    Path("out.csv").chmod(0o444)
    qpg(command, run, "--out", "out.csv").refused("read-only")


def test_an_input_is_known_after_it_or_its_run_has_moved(qpg, tmp_path):
    Path("project").mkdir()
    train(written("project/prices.csv"), [PAIRS], "project/runs")
    assert str(tmp_path) not in Path("project/runs/prices/v001/run.json").read_text()
    shutil.copy("project/prices.csv", "renamed.csv")
    append("project/prices.csv", "2030-01-01,1,1,1\n")
    shutil.copytree("project/runs/prices/v001", "copy")
    qpg("sample", "copy", "--out", "renamed.csv").refused("input")
    qpg("sample", "copy", "--out", "project/prices.csv").refused("input")
    Path("project").rename("moved")
    qpg("sample", "moved/runs/prices", "--out", "moved/prices.csv").refused("input")


def test_folders_scored_files_and_the_data_of_sweeps_and_repeats_are_inputs(qpg, prices):
    Path("market").mkdir()
    for asset, series in price_table().items():
        series.to_csv(f"market/{asset}.csv")
    run = trained("market")
    qpg("sample", run, "--out", "market/A.csv").refused("input")
    qpg("sample", run, "--out", "market/new.csv").refused("folder")
    qpg("fetch", "market", "--out", "market/new.csv").refused("folder")
    read_other(open_run(run, "runs"), Path(written("later.csv", seed=1)), [])
    qpg("export", run, "--out", "later.csv").refused("input")
    qpg("sample", trained(trained()), "--out", prices).refused("input")
    for command in ("fetch", "forecast"):
        qpg(command, f"{trained()}/config.yaml", "--out", prices).refused("input")
    qpg("sweep", prices, settings=[PAIRS, "name=swept", "sweep.windows={length: 200, step: 200}"])
    qpg("sample", "swept/v001/cells/001", "--out", prices).refused("input")


def test_a_data_file_means_the_latest_run_trained_from_it_as_it_stands(qpg):
    calm, crisis = (trained(written(f"{era}/prices.csv", seed)) for seed, era in enumerate("ab"))
    assert qpg("sample", "a/prices.csv", "--json").json["run"] == calm
    assert qpg("sample", "prices", "--json").json["run"] == crisis
    renamed = trained("a/prices.csv", "name=a")
    assert [str(open_run(name, "runs").directory) for name in ("a/prices.csv", "a")] == [
        renamed
    ] * 2
    qpg("sample", calm, settings=["data.path=b/prices.csv"]).refused("data.path")
    assert qpg("sample", calm, settings=["data.path=a/prices.csv"]).status == 0
    written("a/prices.csv", seed=2)
    qpg("sample", "a/prices.csv").refused("qpg train a/prices.csv")
    again = trained("a/prices.csv")
    assert qpg("sample", "a/prices.csv", "--json").json["run"] == again


def test_a_yaml_files_edits_are_honoured_or_refused_by_name(qpg, prices):
    Path("that.yaml").write_text(YAML)
    first = trained("that.yaml", "circuit.transmission=0.9", "sample.seed=3")
    append("that.yaml", "evaluate: {weights: {A: 1}}\nsample: {shots: 7}\n")
    settings = open_run("that.yaml", "runs").settings
    assert (settings.evaluate.weights, settings.sample.seed) == ({"A": 1}, 3)
    assert qpg("sample", "that.yaml", "--json").json["shots"] == 7
    assert qpg("sample", "that.yaml", "-n", 9, "--json").json["shots"] == 9
    assert qpg("sample", "that", "--json").json["shots"] == 10_000
    for edit, key in [
        (("pairs", "single"), "circuit.ansatz"),
        (("pairs", "pairs, kappa: 0.1"), "circuit.kappa"),
        (("csv", "csv, holdout: 0.2"), "data.holdout"),
        (("csv", "csv, assets: [A, B]"), "data.assets"),
        (("prices.csv", written("other.csv", seed=1)), "data.path"),
        (("prices.csv", "nowhere.csv"), "data.path"),
    ]:
        Path("that.yaml").write_text(YAML.replace(*edit))
        qpg("sample", "that.yaml").refused(key, "qpg train that.yaml")
    Path("that.yaml").write_text(YAML.replace("csv", "csv, holdout: 0.2"))
    second = trained("that.yaml")
    assert str(open_run("that.yaml", "runs").directory) == second
    Path("that.yaml").write_text(YAML)
    prices.unlink()
    assert str(open_run("that.yaml", "runs").directory) == first


def test_every_command_says_which_model_it_used(qpg, prices):
    run, dates = trained("prices.csv", "data.holdout=0.2"), price_table().index.astype(str)
    heading = f"{run}: pairs, trained on prices.csv from {dates[0]} to {dates[239]} (239 rows)"
    for command in (["sample"], ["export", "--out", "out.xbb"]):
        assert qpg(*command, "prices").stdout.splitlines()[0] == heading
    summary = qpg("compare", "prices", "--json").json["runs"][0]
    assert summary["ansatz"] == "pairs"
    assert summary["training_span"] == {"start": dates[0], "end": dates[239], "rows": 239}


@pytest.mark.parametrize(
    "file", ["parameters.json", "config.yaml", "data.csv", "correlation_target.csv"]
)
def test_one_edited_digit_is_damage_to_every_command(qpg, prices, file):
    run = trained()
    path = Path(run, file)
    path.write_text("2".join(path.read_text().rsplit("1", 1)))
    assert qpg("list", "--json").json["runs"][0]["status"] == "damaged"
    commands = [
        "sample",
        "evaluate",
        "explain",
        "verify",
        "compare",
        "kerr-check",
        "train",
        "fetch",
    ]
    for command in (*([name] for name in commands), ["export", "--out", "out.py"]):
        qpg(*command, run).refused("damaged", file)


def test_only_whole_samples_take_the_first_place_and_line_endings_do_not_move_them(qpg, prices):
    def interrupted():
        raise KeyboardInterrupt
        yield

    run = Path(trained())
    with pytest.raises(KeyboardInterrupt):
        store_samples(run, {"shots": 5}, "ABC", interrupted())
    assert qpg("sample", run, "--json").json["samples"] == str(run / "samples.csv")
    label = run / "samples.json"
    label.write_bytes(
        json.dumps(json.loads(label.read_text()), indent=1).replace("\n", "\r\n").encode()
    )
    assert qpg("sample", run, "--json").json["samples"] == str(run / "samples.csv")
    assert qpg("sample", run, "--seed", 1, "--json").json["samples"] != str(run / "samples.csv")
