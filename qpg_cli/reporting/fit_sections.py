"""The report's sections on training, correlations and marginals."""

from collections.abc import Sequence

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
    matrix_figure,
)
from qpg_cli.reporting.metric_tables import fit_comparison, marginal_tables, residual_table
from qpg_cli.reporting.summaries import training_tables
from qpg_cli.store.trained import TrainedRun
from qpg_cli.training.problem import EXACT_RESIDUAL

_MOST_MARGINALS = 12


def training_section(run: TrainedRun) -> Section:
    """A circuit that was solved for in one step has no trace to show."""
    fit, pictures = run.record["fit"], []
    if fit["method"] == "likelihood" and (traces := run.traces("loss")):
        caption = "The best likelihood so far, and each evaluation that is no worse than the start."
        figure = likelihood_figure(traces, is_before_loss="log_likelihood" not in fit)
        pictures.append(picture("convergence", caption, figure))
    elif traces := run.traces():
        caption = "MSE_full at every function evaluation."
        pictures.append(picture("convergence", caption, convergence_figure(traces)))
    more = "'qpg explain' shows the circuit, what each layer does, and what building it takes."
    return Section("Training", [*fit["notes"], more], training_tables(run.record), pictures)


def correlation_verdict(assessment: Assessment) -> str:
    if len(assessment.model.assets) == 1:
        return ""
    residual = assessment.fits["training"]["max_residual"]
    if residual < EXACT_RESIDUAL:
        return "It matches its target correlations exactly."
    return f"It misses its target correlations by up to {residual:.2g}."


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
    if metrics["max_residual"] < EXACT_RESIDUAL:
        caption = "The target correlations, which are the circuit's too."
        figure = matrix_figure(rows.correlation, model.assets)
    else:
        tables.append(residual_table(metrics))
        caption = (
            f"The correlations of {rows.title}, the circuit's exact ones, and their difference."
        )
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
