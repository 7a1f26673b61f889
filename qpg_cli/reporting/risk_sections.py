"""The report's sections on tails and risk."""

from collections.abc import Sequence

import numpy as np

from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.comparison import MODEL_NAMES, ModelComparison, Score
from qpg_cli.evaluation.model_risk import ModelRisk
from qpg_cli.evaluation.row_sets import RowSet
from qpg_cli.evaluation.statistics import MOST_PAIRS
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.content import Picture, Section, Table
from qpg_cli.reporting.mmd_tables import mmd_tables
from qpg_cli.reporting.pair_figures import pair_density_figure, pair_figure
from qpg_cli.reporting.risk_tables import (
    asset_tables,
    breach_table,
    fit_scoreboard,
    risk_scoreboards,
)
from qpg_cli.reporting.tail_figures import log_density_figure, qq_figure
from qpg_cli.risk.portfolio import weights_text

_LEVEL_NATS = 0.005


def headline_section(assessment: Assessment, opening: str, changes: Sequence[Table]) -> Section:
    """The circuit beside the baselines, on the rows that test it hardest."""
    if not (comparison := assessment.comparison):
        return Section("How well it fits", [opening], changes)
    rows, score = assessment.scored()[-1]
    return Section(
        "How well it fits",
        [f"{opening} {_verdict(comparison, rows, score)}"],
        [*mmd_tables(assessment, rows), *_scoreboards(comparison, rows, score), *changes],
        _pair_pictures(comparison, rows, score),
    )


def detail_sections(assessment: Assessment) -> list[Section]:
    """One for each set of rows, then the single assets, then the definitions."""
    if not (comparison := assessment.comparison):
        return []
    scored = assessment.scored()
    sections: list[Section] = []
    for rows, score in reversed(scored):
        tables = _scoreboards(comparison, rows, score) if sections else []
        tables += [breach_table(score)] * comparison.has_portfolio
        pictures = _tail_pictures(comparison, rows, score)
        sections.append(Section(f"Tails on {rows.title}", (), tables, pictures))
    by_asset = [table for rows, score in scored for table in asset_tables(comparison, rows, score)]
    return [
        *sections,
        Section("Each asset", tables=by_asset),
        Section("How the scores are measured", _definitions(comparison, scored)),
    ]


def _scoreboards(comparison: ModelComparison, rows: RowSet, score: Score) -> list[Table]:
    return [fit_scoreboard(comparison, rows, score), *risk_scoreboards(comparison, rows, score)]


def _verdict(comparison: ModelComparison, rows: RowSet, score: Score) -> str:
    likelihood = {name: values["log_likelihood"] for name, values in score.by_model.items()}
    leads = {
        MODEL_NAMES[name]: likelihood["circuit"] - likelihood[name] for name in comparison.baselines
    }
    if not np.isfinite(list(leads.values())).all():
        return ""
    against = " and ".join(
        f"is level with a {name}"
        if abs(lead) < _LEVEL_NATS
        else f"{'beats' if lead > 0 else 'trails'} a {name} by {abs(lead):,.2f} nats a row"
        for name, lead in leads.items()
    )
    caveat = " Those are the rows that it was fitted to; data.holdout keeps some back for a test."
    return f"On {rows.title}, its likelihood {against}.{caveat * (rows.key == 'training')}"


def _pair_pictures(comparison: ModelComparison, rows: RowSet, score: Score) -> list[Picture]:
    names = [comparison.model.assets[index] for index in comparison.shown]
    generated = comparison.risks["circuit"].plotted[1:]
    if comparison.model.is_of_returns or len(names) < 2 or not generated.size:
        return []
    if not comparison.risks["circuit"].shots:
        caption = f"Pairs of series in {rows.title}, and the circuit's exact density of each pair."
        figure = pair_density_figure(score.plotted[1:], comparison.model, comparison.shown)
        return [picture("pairs", caption, figure)]
    caption = f"Pairs of series in {rows.title}, and as many samples of the circuit."
    return [picture("pairs", caption, pair_figure(score.plotted[1:], generated, names))]


def _tail_pictures(comparison: ModelComparison, rows: RowSet, score: Score) -> list[Picture]:
    assets, kept = comparison.model.assets, slice(not comparison.has_portfolio, None)
    names = ["Portfolio", *(assets[index] for index in comparison.shown)][kept]
    samples = {
        name: risk.plotted[kept] for name, risk in comparison.risks.items() if risk.plotted.size
    }
    panels = score.plotted[kept], samples, names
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
            qq_figure(*panels, unit),
        ),
        picture(
            f"log_density{suffix}",
            f"Histograms of {rows.title} and of each model's samples, on the same bins. The lowest "
            f"dots are single rows, and empty bins are not drawn.{which}",
            log_density_figure(*panels, unit),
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
        _basis(circuit) + " For a normal, a t and a Gaussian circuit, the figures of single assets "
        "are exact.",
    ]


def _basis(circuit: ModelRisk) -> str:
    error = f"{circuit.errors['es_99'][0]:.1e}"
    if circuit.shots:
        return (
            f"The circuit's portfolio figures rest on {circuit.shots:,} samples; the standard "
            f"error of its 99% expected shortfall is {error}."
        )
    if not circuit.plotted.size:
        return "The circuit has no sampler, and so no risk figures."
    return (
        "The circuit has no sampler: its figures come from its characteristic function by Fourier "
        "inversion, and its joint tails from some of the pairs. Given the weighted sum of log "
        "returns, a portfolio's simple return is taken as normal with its exact mean; that spread "
        f"moves the 99% expected shortfall by {error}."
    )


def _portfolio_convention(comparison: ModelComparison) -> str:
    weights = comparison.scoring.weights
    which = weights_text(comparison.model.assets, weights)
    summed = "simple returns, rebalanced each row"
    if not comparison.scoring.are_log_returns:
        summed = "values, and a loss is minus that sum: a negative figure is a level above zero"
    return (
        "Value at risk (VaR) and expected shortfall (ES) are losses over one row. The portfolio "
        f"has {which}, which add up to {weights.sum():z.4g}. It is the weighted sum of {summed}. "
        "An asset that is missing from a row moves as the others lead one to expect."
    )
