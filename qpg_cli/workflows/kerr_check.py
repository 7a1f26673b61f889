"""`qpg kerr-check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qpg_cli.config.loading import to_yaml, with_overrides
from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.config.yaml_text import read_mapping
from qpg_cli.errors import InputError
from qpg_cli.files.atomic import write_json, write_text
from qpg_cli.files.names import CONFIG_FILE, name_from_file
from qpg_cli.files.tables import write_rows
from qpg_cli.paper.kerr_check import sections as kerr_sections
from qpg_cli.paper.kerr_check.checks import check_rule_on, non_gaussianity, scan_rule
from qpg_cli.paper.kerr_check.config import KerrCheckConfig
from qpg_cli.reporting.page import write_report
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, new_run
from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.outcome import Outcome
from qpg_cli.workflows.references import RunLike, open_run

_SCAN_KEYS = {"kappa", "max_photons", "probe"}


def kerr_check(
    config: RunLike | None = None,
    overrides: Sequence[str] = (),
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    run: RunLike | None = None,
) -> Outcome:
    """Test the branch rules. `config` is a kerr-check config, or stands in for `run`."""
    settings = _own_settings(config)
    if settings is None and run is not None:
        raise InputError(f"With --run, CONFIG must be a kerr-check config; {config} is not one.")
    subject = config if settings is None else run
    trained = None if subject is None else open_run(subject, runs_dir)
    checked = validated(KerrCheckConfig, with_overrides(settings or {}, overrides))
    metrics = _measured(checked, trained)
    rules = metrics["rules"]
    sections = [kerr_sections.accuracy_section(rules)]
    notes = kerr_sections.failure_notes(rules)
    if trained:
        notes += [] if any(rule["cases"] for rule in rules.values()) else sections[0].paragraphs
        sections.insert(
            0, kerr_sections.circuit_section(metrics["non_gaussianity"], trained.description)
        )
        if unused := sorted(_SCAN_KEYS & checked.model_fields_set):
            notes.append(f"Unused with a trained run: {', '.join(unused)}.")

    with new_run(Path(runs_dir), checked.name, "kerr-check") as (directory, record):
        record |= {"passed": metrics["passed"], "metrics": _headline(metrics)}
        stored = checked.model_dump(
            mode="json", exclude_none=True, exclude=_SCAN_KEYS if trained else None
        )
        write_text(directory / CONFIG_FILE, to_yaml(stored))
        write_json(directory / "metrics.json", metrics)
        write_rows(directory / "phase_errors.csv", *kerr_sections.photon_rows(rules))
        title = f"Kerr check of {metrics.get('circuit', 'the branch rules')}"
        report = write_report(directory, title, sections)
    outcome = Outcome(
        {"run": str(directory), "report": str(report), **metrics},
        [table for section in sections for table in section.tables],
        notes,
        metrics["passed"],
    )
    return outcome.about(trained) if trained else outcome


def _own_settings(config: RunLike | None) -> dict[str, Any] | None:
    """The settings in a kerr-check config, or None if the argument refers to a trained run."""
    if config is None:
        return {}
    if isinstance(config, TrainedRun):
        return None
    path = Path(config).expanduser()
    if path.suffix.lower() not in (".yaml", ".yml") or not path.is_file():
        return None
    settings = read_mapping(path)
    if settings.keys() & (Config.model_fields.keys() - {"name"}):
        return None
    return settings | {"name": settings.get("name") or name_from_file(path)}


def _measured(config: KerrCheckConfig, trained: TrainedRun | None) -> dict[str, Any]:
    about: dict[str, Any] = {}
    if trained is None:
        rules = {name: scan_rule(config, name) for name in config.rules}
    else:
        rules = {name: check_rule_on(trained.model.circuit, config, name) for name in config.rules}
        about["circuit"] = f"{trained.config.name}/{trained.directory.resolve().name}"
        about["non_gaussianity"] = non_gaussianity(trained.model)
    return {"passed": all(rule["passed"] for rule in rules.values()), **about, "rules": rules}


def _headline(metrics: dict[str, Any]) -> dict[str, float]:
    return {
        f"{name}_{key}": value
        for name, rule in metrics["rules"].items()
        for key, value in rule.items()
        if "error" in key
    }
