"""The report's sections on training, correlations and marginals."""

from collections.abc import Sequence

import numpy as np

from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.comparison import spread_by_misfit
from qpg_cli.evaluation.marginal_comparison import MarginalComparison
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.content import Section, Table
from qpg_cli.reporting.fit_figures import (
    convergence_figure,
    correlation_figure,
    likelihood_figure,
    marginal_figure,
)
from qpg_cli.reporting.metric_tables import fit_comparison, marginal_tables, residual_table
from qpg_cli.reporting.summaries import training_tables
from qpg_cli.store.trained import TrainedRun

_MOST_MARGINALS = 12


def training_section(run: TrainedRun) -> Section:
    record = run.record
    if record["fit"]["method"] == "likelihood":
        caption = "The best likelihood so far, and each evaluation that is no worse than the start."
        figure = likelihood_figure(run.traces("loss"), run.model.circuit.is_lossy)
    elif traces := run.traces():
        caption, figure = "MSE_full at every function evaluation.", convergence_figure(traces)
    else:
        caption = "The circuit was solved for in one step, so its trace is one point."
        figure = convergence_figure({"direct": np.array([record["metrics"]["mse_full"]])})
    convergence = picture("convergence", caption, figure)
    return Section("Training", record["fit"]["notes"], training_tables(record), [convergence])


def sets_table(assessment: Assessment) -> Table:
    headings = {"training": "Training", "held_out": "Held out"}
    fits = {
        headings.get(rows.key, "Other data"): assessment.fits[rows.key] for rows in assessment.sets
    }
    return fit_comparison("Correlations and marginals", fits)


def correlation_sections(assessment: Assessment) -> list[Section]:
    rows, model = assessment.subject, assessment.model
    if rows.correlation is None:
        return []
    metrics = assessment.fits[rows.key]
    tables = [sets_table(assessment)] if len(assessment.sets) > 1 else []
    tables += [residual_table(metrics)] if "residual_bins" in metrics else []
    caption = f"The correlations of {rows.title}, the circuit's exact ones, and their difference."
    figure = correlation_figure(rows.correlation, model.circuit.correlation(), model.assets)
    return [Section("Correlations", (), tables, [picture("correlation", caption, figure)])]


def marginal_section(comparison: MarginalComparison, assets: Sequence[str], bins: int) -> Section:
    misfit = [row["tvd"] for row in comparison.metrics["marginals"]]
    shown = spread_by_misfit(misfit, _MOST_MARGINALS)
    figure = marginal_figure(
        comparison.observed[shown], comparison.generated[shown], [assets[i] for i in shown], bins
    )
    caption = "The training data's marginals and the circuit's, after the affine map."
    if len(shown) < len(assets):
        caption += f" {len(shown)} of {len(assets)} assets, from the largest TVD to the smallest."
    return Section(
        "Marginals",
        tables=marginal_tables(comparison.metrics),
        pictures=[picture("marginals", caption, figure)],
    )
