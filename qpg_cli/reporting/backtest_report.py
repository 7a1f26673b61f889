"""The page and the tables of a backtest."""

from collections.abc import Callable

import numpy as np

from qpg_cli.reporting.content import Cell, Picture, Section, Table
from qpg_cli.risk.backtest.results import Backtest, ModelRecord

_NAMES = {"circuit": "Circuit", "historical": "Historical", "filtered_historical": "Filtered"}
_ABOUT_BASELINES = (
    "Historical simulation takes the portfolio's last 250 losses as scenarios. The filtered kind "
    "fits a GJR-GARCH(1, 1) to the portfolio at each refit, and rescales its residuals."
)


def backtest_tables(backtest: Backtest, portfolio: str, has_memory: bool) -> list[Table]:
    records = backtest.records()

    def row(name: str, figure: Callable[[ModelRecord], Cell]) -> list[Cell]:
        return [name, *map(figure, records.values())]

    def of_var(level: str, key: str) -> list[list[Cell]]:
        tests = [getattr(record, key) for record in records.values()]
        return [
            [f"{level} VaR: breaches ({tests[0].expected:,.1f} due)", *(t.breaches for t in tests)],
            [f"{level} VaR: Kupiec's p", *(test.kupiec_p for test in tests)],
            [f"{level} VaR: Christoffersen's p", *(test.independence_p for test in tests)],
            [f"{level} VaR: pinball loss", *(f"{test.pinball:.3e}" for test in tests)],
        ]

    days = records["circuit"].basel.days
    rows = [
        *of_var("99%", "var_99"),
        *of_var("97.5%", "var_975"),
        row("97.5% ES: Acerbi–Székely Z", lambda record: record.es_975.z),
        row("97.5% ES: its p", lambda record: record.es_975.p),
        row(f"Basel light, last {days} days", lambda r: f"{r.basel.zone} ({r.basel.breaches})"),
        row(
            f"Basel light, worst {days} days",
            lambda r: f"{r.basel.worst_zone} ({r.basel.worst_breaches})",
        ),
        row("Log score", lambda r: None if r.log_score is None else f"{r.log_score:.3f}"),
    ]
    caption = (
        f"A portfolio with {portfolio}. A p under 0.05 counts against a model: Kupiec's for the "
        "number of breaches, Christoffersen's for their clustering, and the last for too low an "
        "ES. A lower pinball loss and a higher log score are better."
    ) + " The circuit has no memory: its VaR is a long-run average." * (not has_memory)
    title = f"{len(backtest.days):,} days, {backtest.days[0]} to {backtest.days[-1]}"
    return [Table(title, ("", *_NAMES.values()), rows, caption)]


def backtest_sections(
    backtest: Backtest, tables: list[Table], about: str, are_fractions: bool
) -> list[Section]:
    return [
        Section("How the forecasts held", [about, _ABOUT_BASELINES], tables),
        Section("Day by day", pictures=[_losses_against_var(backtest, are_fractions)]),
    ]


def _losses_against_var(backtest: Backtest, are_fractions: bool) -> Picture:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.ticker import PercentFormatter

    from qpg_cli.reporting.canvas import DATA_COLOUR, MODEL_COLOUR, OTHER_COLOUR, panels, picture

    figure, all_axes = panels(len(_NAMES), (9.5, 2.4), most_columns=1)
    days, losses = backtest.days, backtest.column("loss")
    for axes, (model, name) in zip(all_axes, _NAMES.items(), strict=True):
        var = backtest.column(f"{model}_var_99")
        is_breach = losses > var
        axes.plot(days, losses, ".", color=DATA_COLOUR, markersize=2, label="loss")
        axes.plot(days, var, color=OTHER_COLOUR, linewidth=0.8, label="99% VaR")
        axes.plot(days[is_breach], losses[is_breach], "x", color=MODEL_COLOUR, label="breach")
        axes.set_title(f"{name}: {is_breach.sum():,} breaches", loc="left", fontsize=10)
        if axes is not all_axes[0]:
            axes.sharey(all_axes[0])
        if are_fractions:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        if np.issubdtype(days.dtype, np.datetime64):
            axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return picture("backtest", "Each day's loss, and the VaR that was forecast for it.", figure)
