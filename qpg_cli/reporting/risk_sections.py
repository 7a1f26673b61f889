"""The report's sections on tails and risk."""

from collections.abc import Sequence

import numpy as np

from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.comparison import ModelComparison, Score
from qpg_cli.evaluation.findings import Finding
from qpg_cli.evaluation.row_sets import RowSet
from qpg_cli.evaluation.statistics import MOST_PAIRS
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.content import Picture, Section
from qpg_cli.reporting.risk_tables import asset_tables, breach_table, scoreboard
from qpg_cli.reporting.tail_figures import log_density_figure, qq_figure


def findings_sections(findings: Sequence[Finding]) -> list[Section]:
    return [Section("Findings", [finding.message for finding in findings])] if findings else []


def risk_sections(assessment: Assessment) -> list[Section]:
    """One for each set of rows, then the single assets, then the definitions."""
    if not (comparison := assessment.comparison):
        return []
    scored = assessment.scored()
    sections = [
        Section(
            f"Risk on {rows.title}",
            tables=[scoreboard(comparison, rows, score), breach_table(score)],
            pictures=_tail_pictures(comparison, rows, score),
        )
        for rows, score in scored
    ]
    by_asset = [table for rows, score in scored for table in asset_tables(comparison, rows, score)]
    return [
        *sections,
        Section("Risk by asset", tables=by_asset),
        Section("How risk is measured", _definitions(comparison, scored)),
    ]


def _tail_pictures(comparison: ModelComparison, rows: RowSet, score: Score) -> list[Picture]:
    assets = comparison.model.assets
    names = ["Portfolio", *(assets[index] for index in comparison.shown)]
    samples = {name: forecast.plotted for name, forecast in comparison.risks.items()}
    unit = "simple return" if comparison.scoring.are_log_returns else "value"
    suffix = "" if rows.key == "training" else f"_{rows.key}"
    which = ""
    if len(comparison.shown) < len(assets):
        which = f" {len(comparison.shown)} of {len(assets)} assets, from the highest kurtosis down."
    return [
        picture(
            f"qq{suffix}",
            f"Each model's quantiles against those of {rows.title}. Points that flatten towards "
            f"the ends are tails that are too light.{which}",
            qq_figure(score.plotted, samples, names, unit),
        ),
        picture(
            f"log_density{suffix}",
            f"Histograms of {rows.title} and of each model's samples, on the same bins. The lowest "
            f"dots are single rows, and empty bins are not drawn.{which}",
            log_density_figure(score.plotted, samples, names, unit),
        ),
    ]


def _definitions(comparison: ModelComparison, scored: Sequence[tuple[RowSet, Score]]) -> list[str]:
    student, circuit = comparison.baselines["student_t"], comparison.risks["circuit"]
    resampling = "; ".join(
        f"{score.bootstrap['resamples']:,} resamples in blocks of {score.bootstrap['block_rows']} "
        f"rows for {rows.title}"
        for rows, score in scored
        if score.bootstrap
    )
    return [
        "The circuit, the normal and the multivariate Student t "
        f"({student.degrees:.3g} degrees of freedom) are fitted to the training rows alone, as are "
        "all thresholds and scales. The log-likelihood is the mean per row, in the data's units; "
        "higher is better. Kurtosis is the mean over assets.",
        _portfolio_convention(comparison),
        "An asset is in its 5% or 1% tail when it is below that quantile of its training rows. "
        "A joint tail is how often both assets of a pair are there, as a mean over pairs; 'most' "
        "is how often more than half of the assets are. The "
        "variogram score has order ½, is on standardised values, and is the mean over pairs "
        f"(a fixed {MOST_PAIRS:,} where there are more); lower is better.",
        f"Intervals are from a circular block bootstrap of the data ({resampling or 'none here'}). "
        "They are too narrow where a tail holds only a few rows: at 99%, one row in 100.",
        f"The circuit's portfolio figures rest on {circuit.shots:,} samples; the standard error of "
        f"its 99% expected shortfall is {circuit.errors['es_99'][0]:.1e}. For a normal, a t and a "
        "Gaussian circuit, the figures of single assets are exact.",
    ]


def _portfolio_convention(comparison: ModelComparison) -> str:
    weights = comparison.scoring.weights
    which = "equal weights" if np.ptp(weights) == 0 else "the weights in evaluate.weights"
    summed = "simple returns, rebalanced each row"
    if not comparison.scoring.are_log_returns:
        summed = "values, and a loss is minus that sum: a negative figure is a level above zero"
    return (
        "Value at risk (VaR) and expected shortfall (ES) are losses over one row. The portfolio "
        f"has {which}, which add up to {weights.sum():z.4g}. It is the weighted sum of {summed}."
    )
