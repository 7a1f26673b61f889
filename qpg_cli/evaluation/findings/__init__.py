"""What the circuit fails to capture, in words. Each finding is a test on the data."""

from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.findings.finding import Finding
from qpg_cli.evaluation.findings.misfit import (
    about_the_models,
    baseline_wins,
    heavy_tails,
    negative_values,
    shortfall,
    skew,
)
from qpg_cli.evaluation.findings.rows import about_the_rows, flaws, outliers
from qpg_cli.evaluation.findings.time_order import serial_dependence

__all__ = ["Finding", "findings"]


def findings(assessment: Assessment) -> list[Finding]:
    found = list(about_the_rows(assessment))
    comparison, training = assessment.comparison, assessment.sets[0].rows
    if comparison is None or training is None:
        return found
    score, scored = assessment.scores["training"], assessment.scored()
    if score.no_exact_form:
        message = f"No log-likelihood is given for the circuit. {score.no_exact_form}"
        found.append(Finding("no_exact_form", message))
    flawed = list(flaws(assessment))
    return [
        *(finding for finding in flawed if finding.kind != "split_lookalike"),
        *(finding for pair in scored for finding in outliers(comparison, *pair)),
        *found,
        *about_the_models(comparison),
        *heavy_tails(comparison, score),
        *baseline_wins(comparison, scored),
        *(finding for pair in scored for finding in shortfall(comparison, *pair)),
        *skew(comparison, score),
        *negative_values(comparison, training, assessment.marginals),
        *serial_dependence(comparison, training),
        *(finding for finding in flawed if finding.kind == "split_lookalike"),
    ]
