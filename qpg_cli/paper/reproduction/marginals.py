"""The five assets' marginals, which need prices: Figure 4 and Table II."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.stats import kstwo

from qpg_cli.evaluation.marginal_comparison import generated_marginals, marginal_rows
from qpg_cli.evaluation.marginals import distances, effective_size, sorted_columns, standardised
from qpg_cli.model import Model
from qpg_cli.optics import Floats
from qpg_cli.paper.reproduction.claims import EQUAL, SAME_EXPONENT, Claim, Exhibit, setup, within
from qpg_cli.paper.reproduction.experiments import Experiment
from qpg_cli.paper.reproduction.figures import SHOWN_DEVIATIONS, histogram_figure, table_figure
from qpg_cli.reporting.content import Cell, Table

_MEASURES = ("TVD", "KS", "p-value")
# Table II, for the assets in mode order: each measure before the affine map, and after it.
_PUBLISHED = {
    "before": (
        (0.310, 0.406, 0.165, 0.273, 0.696),
        (0.138, 0.230, 0.066, 0.125, 0.390),
        (0.0026, 1.8e-8, 0.431, 0.0085, 5.3e-24),
    ),
    "after": (
        (0.202, 0.195, 0.225, 0.271, 0.330),
        (0.090, 0.102, 0.087, 0.129, 0.195),
        (0.112, 0.051, 0.138, 0.0059, 3.4e-6),
    ),
}
_STAGES = {
    "before": "before the map, from Σ = 2V",
    "after": "after the affine map",
    "tails": "our tails circuit",
    "physical": "before the map, from V",
}


@dataclass(frozen=True, eq=False)
class _Marginals:
    """Standardised data and each stage's samples, as `sorted_columns`, and their `_MEASURES`.

    `edges` are each asset's bins, by stage.
    """

    observed: Floats
    edges: dict[str, Floats]
    samples: dict[str, Floats]
    scores: dict[str, Floats]

    @property
    def days(self) -> int:
        return self.observed.shape[1]


@lru_cache(maxsize=1)
def _marginals(five: Experiment) -> _Marginals:
    config, dataset = five.config, five.dataset
    returns, _ = dataset.split(0)
    assert returns is not None

    def drawn(model: Model) -> Floats:
        return generated_marginals(model, config.sample.shots, config.sample.seed)

    model = Model.matching(five.fixed.circuit, dataset.assets, dataset.kind, dataset.moments())
    rows = marginal_rows(model, returns, config.evaluate.marginal_fraction)
    observed, after = sorted_columns(standardised(rows)), drawn(model)
    physical = after * model.raw_deviation[:, None]
    # Appendix C draws from Σ, which is twice the covariance of homodyne outcomes.
    stages = (np.sqrt(2) * physical, after, drawn(five.tails_model(len(rows))), physical)
    samples, edges, scores = dict(zip(_STAGES, stages, strict=True)), {}, {}
    for stage, generated in samples.items():
        # Samples that reach further would widen the bins, and so lower their own TVD.
        both = np.c_[observed, after if stage == "tails" else generated]
        edges[stage] = np.linspace(both.min(1), both.max(1), config.evaluate.bins + 1, axis=1)
        gaps = _shares(observed, edges[stage]) - _shares(generated, edges[stage])
        ks = distances(observed, generated, config.evaluate.bins).ks
        p_values = kstwo.sf(ks, effective_size(len(rows), generated.shape[1]))
        scores[stage] = np.array([np.abs(gaps).sum(axis=1) / 2, ks, p_values])
    return _Marginals(observed, edges, samples, scores)


def _shares(columns: Floats, edges: Floats) -> Floats:
    """Of each sorted column, by bin. The outer bins also take what lies beyond them."""
    below = [column.searchsorted(own[1:-1]) for column, own in zip(columns, edges, strict=True)]
    return np.diff(np.array(below) / columns.shape[1], prepend=0, append=1)


def _fitted_on(found: _Marginals) -> str:
    return (
        f"Our best is the tails circuit, fitted to the same first {found.days} returns that it is "
        "scored on, so its figures are in sample. Its TVD is on the bins of the paper's circuit, "
        "which is fitted to the correlations of all the returns."
    )


def histograms(five: Experiment) -> Exhibit:
    found, assets = _marginals(five), five.dataset.assets
    drawn, rows = {}, []
    for stage in ("before", "after", "tails"):
        bins = found.edges[stage]
        shares = [_shares(columns, bins) for columns in (found.observed, found.samples[stage])]
        for asset, edges, *heights in zip(assets, bins, *(shares / np.diff(bins)), strict=True):
            drawn[_STAGES[stage], asset] = (edges, *heights)
            bars = np.column_stack([edges[:-1], edges[1:], *heights]).tolist()
            rows += [(stage, asset, *bar) for bar in bars]
    tvd = found.scores["after"][0]
    rank = int((tvd >= tvd[assets.index("BTC-USD")]).sum())
    return Exhibit(
        histogram_figure(drawn),
        ("stage", "asset", "bin_from", "bin_to", "data_density", "circuit_density"),
        rows,
        [
            setup("Returns compared", 175, found.days, EQUAL),
            Claim("BTC-USD's rank by TVD after the map", 1, rank, None, EQUAL),
        ],
        f"The bins are those of the TVD, shown to ±{SHOWN_DEVIATIONS}. {_fitted_on(found)}",
    )


def distance_table(five: Experiment) -> Exhibit:
    found, assets = _marginals(five), five.dataset.assets
    scores = found.scores
    means = {stage: values[:2].mean(axis=1).tolist() for stage, values in scores.items()}
    rows: list[list[Any]] = [
        [asset, *(value for values in scores.values() for value in values[:, index].tolist())]
        for index, asset in enumerate(assets)
    ]
    rows.append(["Mean", *(value for pair in means.values() for value in (*pair, None))])
    shown: list[list[Cell]] = [
        [f"{cell:.3f}" if isinstance(cell, float) and cell >= 0.01 else cell for cell in row[:10]]
        for row in rows
    ]
    return Exhibit(
        table_figure(Table("", ("Asset", *_MEASURES * 3), shown), list(_STAGES.values())[:3]),
        ["asset", *(f"{key}_{stage}" for stage in scores for key in ("tvd", "ks", "ks_p"))],
        rows,
        [*_mean_claims(means), *_asset_claims(scores, assets)],
        "'Before' follows Appendix C and draws from Σ, which has twice the variance V of real "
        f"homodyne outcomes; one row shows what V gives. {_fitted_on(found)}",
        dict(zip(("tvd_mean", "ks_mean"), means["after"], strict=True))
        | dict(zip(("best_tvd_mean", "best_ks_mean"), means["tails"], strict=True)),
    )


def _mean_claims(means: dict[str, list[float]]) -> list[Claim]:
    before, after, tails, physical = means.values()
    return [
        Claim("Mean TVD after the map", 0.245, after[0], tails[0], within(0.015)),
        Claim("Mean KS after the map", 0.121, after[1], tails[1], within(0.01)),
        Claim("Mean TVD before the map", 0.370, before[0], None, within(0.015)),
        Claim("Mean KS before the map", 0.190, before[1], None, within(0.01)),
        Claim("Mean TVD before the map, drawn from V", 0.370, physical[0], None, within(0.015)),
    ]


def _asset_claims(scores: dict[str, Floats], assets: tuple[str, ...]) -> list[Claim]:
    tolerances = (within(0.03), within(0.02), SAME_EXPONENT)
    return [
        Claim(
            f"{asset}: {measure} {stage}",
            _PUBLISHED[stage][row][index],
            scores[stage][row, index],
            scores["tails"][row, index] if stage == "after" else None,
            tolerances[row],
        )
        for stage in ("after", "before")
        for row, measure in enumerate(_MEASURES)
        for index, asset in enumerate(assets)
    ]
