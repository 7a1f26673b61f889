"""The report's sections on training, correlations and marginals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qpg_cli.evaluation.marginal_comparison import MarginalComparison
from qpg_cli.optics import Floats
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.content import Section
from qpg_cli.reporting.fit_figures import (
    convergence_figure,
    correlation_figure,
    marginal_figure,
    spread_by_misfit,
)
from qpg_cli.reporting.metric_tables import marginal_tables, residual_table
from qpg_cli.reporting.summaries import training_tables


def training_section(record: dict[str, Any], traces: dict[str, Floats]) -> Section:
    caption = "MSE_full at every function evaluation."
    if not traces:
        traces = {"direct": np.array([record["metrics"]["mse_full"]])}
        caption = "The circuit was solved for in one step, so its trace is one point."
    convergence = picture("convergence", caption, convergence_figure(traces))
    return Section("Training", record["fit"]["notes"], training_tables(record), [convergence])


def correlation_section(
    target: Floats, generated: Floats, assets: Sequence[str], metrics: dict[str, Any]
) -> Section:
    caption = "The data's correlation matrix, the circuit's exact one, and their difference."
    return Section(
        "Correlations",
        tables=[residual_table(metrics)] if "residual_bins" in metrics else [],
        pictures=[picture("correlation", caption, correlation_figure(target, generated, assets))],
    )


def marginal_section(comparison: MarginalComparison, assets: Sequence[str], bins: int) -> Section:
    shown = spread_by_misfit([row["tvd"] for row in comparison.metrics["marginals"]])
    figure = marginal_figure(
        comparison.observed[shown], comparison.generated[shown], [assets[i] for i in shown], bins
    )
    caption = "Marginals after the affine map."
    if len(shown) < len(assets):
        caption += f" {len(shown)} of {len(assets)} assets, from the largest TVD to the smallest."
    return Section(
        "Marginals",
        tables=marginal_tables(comparison.metrics),
        pictures=[picture("marginals", caption, figure)],
    )
