from pathlib import Path

import pytest

from qpg_cli.config.loading import load_config


def test_scalars_keep_the_meaning_that_was_typed():
    Path("mine.yaml").write_text("data: {assets: [ON, NO, 0700]}\ncircuit: {kappa: 1e-5}\ntrain:\n")
    config = load_config("mine.yaml")
    assert config.name == "mine"
    assert config.data.assets == ("ON", "NO", "0700")
    assert config.circuit.kappa == (1e-5,)


def test_a_path_is_relative_to_its_file_or_to_the_working_directory():
    Path("sub").mkdir()
    Path("sub/a.yaml").write_text("data: {path: p.csv}")
    assert load_config("sub/a.yaml").data.path == Path("sub/p.csv")
    assert load_config("sub/a.yaml", ["data.path=p.csv"]).data.path == Path("p.csv")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("circuit: {kapa: 1}", ["circuit.kapa", "circuit.kappa"]),
        ("kappa: 1", ["circuit.kappa"]),
        ("name: a\nname: b", ["line 2", "'name'", "repeated"]),
        ("data: [", ["YAML"]),
        ("- a", ["key: value"]),
        ("circuit: pairs", ["circuit", "section"]),
        ("circuit: {ansatz: triples}", ["circuit.ansatz", "triples", "pairs"]),
        ("circuit: {kappa: nan}", ["circuit.kappa"]),
        ("circuit: {modes: 5000}", ["circuit.modes", "2000"]),
        ("circuit: {bounds: {squeezing: [1, 0]}}", ["lowest, highest"]),
        ("data: {assets: [A, A]}", ["'A'", "2 times"]),
        ("data: {start: 03/02/2020}", ["data.start", "YYYY-MM-DD"]),
        ("name: ../up", ["../up"]),
        ("name: nothing", ["data.path"]),
    ],
)
def test_a_bad_config_gets_one_message(qpg, text, words):
    Path("bad.yaml").write_text(text)
    assert qpg("train", "bad.yaml").refused(*words)


@pytest.mark.parametrize("setting", ["circuit.modes=4", "circuit.kappa=[0, 0.1]", "shots"])
def test_a_setting_that_does_not_fit_is_refused(qpg, prices, setting):
    assert qpg("train", prices, settings=[setting]).refused(setting.split("=")[0])


def test_another_methods_settings_are_listed_as_unused(qpg, prices):
    result = qpg("train", prices, settings=["train.seeds=[1]"])
    assert result.status == 0
    assert "Unused by the direct method: train.seeds" in result.stderr


def test_a_name_that_the_locale_cannot_spell_is_refused(qpg, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("os.fsencode", lambda name: str(name).encode("ascii"))
        qpg("train", "smoke", settings=["name=Zoë"]).refused("locale")
