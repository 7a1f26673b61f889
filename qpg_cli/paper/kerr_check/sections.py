"""The tables and report of `qpg kerr-check`."""

from typing import Any

from qpg_cli.paper.kerr_check.accuracy import OCCUPIED_SHARE
from qpg_cli.paper.kerr_check.checks import JUDGED
from qpg_cli.paper.kerr_check.figures import inexact, phase_error_figure
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.content import Cell, Section, Table, cell_text

_MEASURES = "Both measures are zero for a Gaussian circuit, and a dash without a closed form."
_HEADINGS = {
    "source": "Source",
    "kappa": "κ",
    "branches": "Branches",
    "max_photons": "n up to",
    "phase_error_raw": "Raw phase",
    "phase_error_normalised": "Normalised",
    "moment_error": "Moments",
    "state_error": "State",
}


def _verdict(found: dict[str, Any]) -> str:
    return "pass" if found["passed"] else "fail"


def verdict_table(rules: dict[str, Any]) -> Table:
    rows = [
        (name, key, rule[JUDGED[key]], limit, _verdict({"passed": key not in rule["exceeded"]}))
        for name, rule in rules.items()
        for key, limit in rule["tolerance"].items()
    ]
    return Table("Verdict", ("Rule", "Check", "Largest error", "Tolerance", "Verdict"), rows)


def case_table(name: str, cases: list[dict[str, Any]]) -> Table:
    keys = [key for key in _HEADINGS if key in cases[0]]
    caption = "Phase errors are the largest |Re Δ| + |Im Δ| against Piquasso's Fock simulator."
    if "source" in keys:
        caption += f" {OCCUPIED_SHARE:.1%} of each source's probability lies in the n shown."
    elif name == "fourier":
        caption += " By default, the moments take a node for each n that the probe circuit holds."
    return Table(
        f"Errors of the {name.capitalize()} rule",
        (*(_HEADINGS[key] for key in keys), "Verdict"),
        [(*(case[key] for key in keys), _verdict(case)) for case in cases],
        caption,
    )


def photon_rows(rules: dict[str, Any]) -> tuple[list[str], list[list[Cell]]]:
    """A CSV's header and rows: the phase errors at every photon number."""
    rows: list[list[Cell]] = [
        [name, case.get("source"), case["kappa"], case["branches"], photons, *errors]
        for name, rule in rules.items()
        for case in rule["cases"]
        for photons, errors in enumerate(zip(*case["by_photon_number"].values(), strict=True))
    ]
    return ["rule", "source", "kappa", "branches", "photons", "raw", "normalised"], rows


def accuracy_section(rules: dict[str, Any]) -> Section:
    tested = {name: rule for name, rule in rules.items() if rule["cases"]}
    if not tested:
        nothing = "No Kerr gate acts in this circuit, so each rule is one exact branch."
        return Section("Accuracy", [nothing])
    caption = "The error of each rule's sum against the exact Kerr phase, by photon number."
    drawn = inexact(tested)
    return Section(
        "Accuracy",
        [f"The {n.capitalize()} rule is exact but for rounding." for n in tested if n not in drawn],
        tables=[
            *(case_table(n, rule["cases"]) for n, rule in tested.items()),
            verdict_table(rules),
        ],
        pictures=[picture("phase_errors", caption, phase_error_figure(drawn))] if drawn else [],
    )


def circuit_section(found: dict[str, Any], description: str) -> Section:
    overall: list[tuple[str, Cell]] = [
        ("Gaussian", "yes" if found["is_gaussian"] else "no"),
        ("Relative entropy from Kerr gates (nats)", found["relative_entropy"]),
        *([("Cross-Kerr ancillas", found["ancillas"])] if found["ancillas"] else []),
        ("Largest excess kurtosis of an output", found["excess_kurtosis_largest"]),
    ]
    by_source: list[tuple[Cell, ...]] = [
        (number, " and ".join(map(str, row["modes"])), *list(row.values())[1:])
        for number, row in enumerate(found["sources"])
    ]
    tables = [
        Table("Non-Gaussianity", (), overall, _MEASURES),
        Table("Sources", ("Source", "Modes", "κ", "Mean photons", "Relative entropy"), by_source),
        Table("Outputs", ("Asset", "Excess kurtosis"), list(found["excess_kurtosis"].items())),
    ]
    shown = tables[:1] if found["is_gaussian"] else [table for table in tables if table.rows]
    return Section("The circuit", [f"Ansatz {description}."], shown)


def failure_notes(rules: dict[str, Any]) -> list[str]:
    return [
        f"The {name} rule's {key} error is {cell_text(rule[JUDGED[key]])}, past "
        f"tolerance.{name}.{key} = {rule['tolerance'][key]:g}."
        for name, rule in rules.items()
        for key in rule["exceeded"]
    ]
