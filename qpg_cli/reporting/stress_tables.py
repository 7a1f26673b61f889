"""A stress test, for a reader."""

import numpy as np

from qpg_cli.reporting.content import Cell, Table, cell_text, loss_text
from qpg_cli.risk.conditions.conditional import Chance
from qpg_cli.risk.conditions.precedents import Precedents
from qpg_cli.risk.conditions.summary import StressSummary
from qpg_cli.risk.portfolio import are_shares, weights_text

_MOST_ASSETS, _MOST_DAYS = 20, 10
_MOVES = {
    "simple": "simple returns",
    "standard": "standard deviations",
    "raw": "homodyne outcomes",
}


def stress_tables(summary: StressSummary) -> list[Table]:
    tables = [_event(summary), _loss(summary), _assets(summary)]
    if summary.precedents and summary.precedents.days:
        tables.append(_days(summary, summary.precedents))
    return tables


def _event(summary: StressSummary) -> Table:
    chance, met = summary.chance, summary.precedents
    rows: list[tuple[str, Cell]] = [("Given", " and ".join(summary.given))]
    rows.append(("Density" if chance.is_density else "Probability", _chance_text(chance)))
    if met:
        often = f": 1 in {cell_text(met.observed / len(met.days))}" if met.days else ""
        how = "went as far or further" if chance.is_density else "met it"
        rows.append(("Training data", f"{len(met.days):,} of {met.observed:,} rows {how}{often}"))
    size = f"{chance.effective_sample_size:,.0f} of {summary.shots:,}"
    rows.append(("Effective sample size", f"{size} ({chance.method}, {chance.trials:,} trials)"))
    return Table("Stress", (), rows)


def _chance_text(chance: Chance) -> str:
    if chance.value is None:
        return f"exp({chance.log_value:,.2f})"
    error = f"standard error {chance.standard_error:.2g}" if chance.standard_error else "exact"
    if chance.is_density:
        return f"{chance.value:.4g} for each unit of the exact values ({error})"
    return f"{chance.value:.4g} ({error}): 1 row in {cell_text(1 / chance.value)}"


def _loss(summary: StressSummary) -> Table:
    levels, losses = zip(*summary.loss.quantiles.items(), strict=True)
    columns = ["Mean", *("Median" if level == 0.5 else f"{level:.0%}" for level in levels)]
    row = [_loss_cell(summary, loss) for loss in (summary.loss.mean, *losses)]
    weights = weights_text(summary.assets, summary.weights)
    caption = f"Mean and quantiles, with {weights}. A gain is negative."
    return Table("Portfolio's loss under the stress", columns, [row], caption)


def _assets(summary: StressSummary) -> Table:
    shares, scenario = summary.loss_shares, summary.likeliest
    order = np.lexsort([-np.abs(summary.mean_moves), -np.abs(summary.contributions)])
    columns = ["Asset", "Mean move", "Share of loss", *["Likeliest scenario"] * bool(scenario)]
    rows = [
        [
            summary.assets[i],
            _move_cell(summary, summary.mean_moves[i]),
            None if shares is None else f"{shares[i]:.1%}",
            *([_move_cell(summary, scenario.moves[i])] if scenario else []),
        ]
        for i in order[:_MOST_ASSETS]
    ]
    of_data = "log returns" if summary.is_of_returns else "the data's units"
    caption = f"Moves are in {_MOVES.get(summary.units, of_data)}."
    if scenario:
        loss = cell_text(_loss_cell(summary, scenario.loss))
        caption += f" The likeliest scenario is the row of highest density; it loses {loss}."
    if len(order) > _MOST_ASSETS:
        caption += f" These are the {_MOST_ASSETS} largest shares; --json has all {len(order):,}."
    return Table("Assets under the stress", columns, rows, caption)


def _days(summary: StressSummary, met: Precedents) -> Table:
    worst = sorted(met.days, key=lambda day: np.inf if day.loss is None else -day.loss)
    rows = [(day.label, _loss_cell(summary, day.loss)) for day in worst[:_MOST_DAYS]]
    caption = f"Their mean loss is {cell_text(_loss_cell(summary, met.mean_loss))}."
    if len(worst) > _MOST_DAYS:
        caption += f" These are the worst {_MOST_DAYS}; --json has all {len(worst):,}."
    return Table("Such days in the training data", ("Day", "Portfolio's loss"), rows, caption)


def _loss_cell(summary: StressSummary, loss: float | None) -> Cell:
    is_fraction = summary.is_of_returns and are_shares(summary.weights)
    return None if loss is None else loss_text(loss, is_fraction)


def _move_cell(summary: StressSummary, move: float) -> Cell:
    is_return = summary.is_of_returns and summary.units in ("data", "simple")
    return f"{move:+.2%}" if is_return else float(move)
