"""Tables that set the data beside the circuit, a normal and a Student t."""

import math
from collections.abc import Callable, Iterator, Sequence

from qpg_cli.evaluation.comparison import MODEL_NAMES, ModelComparison, Score
from qpg_cli.evaluation.row_sets import RowSet
from qpg_cli.evaluation.statistics import JOINT_NAMES, LEVEL_NAMES
from qpg_cli.reporting.content import Cell, Table, cell_text, loss_text
from qpg_cli.risk.portfolio import weights_text

Format = Callable[[float], str]

_MODEL_COLUMNS = ("Circuit", "Normal", "Student t")
_COLUMNS = ("Data", "95% interval", *_MODEL_COLUMNS)
_MEASURES = {"var": "VaR", "es": "ES"}
_JOINT_TITLES = ("Joint 5% tail", "Joint 1% tail", "Most in 5% tail")


def fit_scoreboard(comparison: ModelComparison, rows: RowSet, score: Score) -> Table:
    lines = [_score_line("Log-likelihood", "log_likelihood", "{:z.3f}".format, -1, score)]
    if score.no_exact_form:
        lines[0][3] = "no exact form"
    figures: list[tuple[str, str, Format]] = [("Excess kurtosis", "excess_kurtosis", _plain)]
    figures.append(("Skewness", "skewness", _plain))
    if comparison.scoring.has_pairs:
        lines.append(_score_line("Variogram score", "variogram_score", "{:.4f}".format, 1, score))
        figures += [
            (t, name, _frequency) for t, name in zip(_JOINT_TITLES, JOINT_NAMES, strict=True)
        ]
    lines += [_figure_line(comparison, score, *figure) for figure in figures]
    caption = f"* Best, or nearest to the data. {_leads(score)}".strip()
    if comparison.model.memory:
        caption += (
            " The circuit's log-likelihood and VaR breaches follow the rows one by one. Its other "
            f"figures are for {comparison.day}."
        )
    return Table(f"Scores on {rows.description()}", ("", *_COLUMNS), lines, caption)


def risk_scoreboards(comparison: ModelComparison, rows: RowSet, score: Score) -> list[Table]:
    """One, or none where there is no portfolio."""
    form, scoring = _loss_format(comparison), comparison.scoring
    lines = [_figure_line(comparison, score, title, name, form) for title, name in _risk_titles()]
    losses = "in simple returns" if scoring.are_log_returns else "as minus the weighted sum"
    caption = (
        f"Losses over one row, {losses}, with "
        f"{weights_text(comparison.model.assets, scoring.weights)}. "
    ) + (
        f"The circuit's are for {comparison.day}, and the others are long-run averages."
        if comparison.day
        else "These are long-run averages, not a forecast."
    )
    table = Table(f"Portfolio risk on {rows.title}", ("", *_COLUMNS), lines, caption)
    return [table] if comparison.has_portfolio else []


def _figure_line(
    comparison: ModelComparison, score: Score, title: str, name: str, form: Format
) -> list[Cell]:
    cells, data = _figure_cells(comparison, score, name, 0, form), score.figures[name][0]
    misses = [abs(risk.figures[name][0] - data) for risk in comparison.risks.values()]
    return [title, *cells[:2], *_starred(cells[2:], misses)]


def breach_table(score: Score) -> Table:
    lines = [
        [
            f"{title} VaR",
            _percent(1 - float(title[:-1]) / 100),
            *(
                _cell(values[f"var_{level}_breaches"], _percent)
                for values in score.by_model.values()
            ),
        ]
        for level, title in LEVEL_NAMES.items()
    ]
    caption = "The share of rows on which the portfolio lost more than each model's VaR."
    return Table("VaR breaches", ("", "Expected", *_MODEL_COLUMNS), lines, caption)


def asset_tables(comparison: ModelComparison, rows: RowSet, score: Score) -> list[Table]:
    def table(title: str, figures: Sequence[tuple[str, str]], form: Format) -> Table:
        lines = [
            [asset, figure, *_figure_cells(comparison, score, name, 1 + index, form)]
            for index, asset in enumerate(comparison.model.assets)
            for figure, name in figures
        ]
        return Table(f"{title} on {rows.title}", ("Asset", "", *_COLUMNS), lines)

    shapes = [("Excess kurtosis", "excess_kurtosis"), ("Skewness", "skewness")]
    return [
        table("Each asset's risk", list(_risk_titles()), _loss_format(comparison)),
        table("Each asset's shape", shapes, _plain),
    ]


def _risk_titles() -> Iterator[tuple[str, str]]:
    for measure, title in _MEASURES.items():
        for level, text in LEVEL_NAMES.items():
            yield f"{text} {title}", f"{measure}_{level}"


def _score_line(title: str, key: str, form: Format, sign: int, score: Score) -> list[Cell]:
    """`sign` is 1 where lower is better, and −1 where higher is."""
    values = [by_key[key] for by_key in score.by_model.values()]
    cells = [_cell(value, form) for value in values]
    return [title, None, None, *_starred(cells, [sign * value for value in values])]


def _figure_cells(
    comparison: ModelComparison, score: Score, name: str, index: int, form: Format
) -> list[str | None]:
    interval = None
    if name in score.intervals:
        low, high = (_cell(bound, form) for bound in score.intervals[name][:, index])
        interval = low and high and f"{low.removesuffix('%')} to {high}"
    models = [_cell(f.figures[name][index], form) for f in comparison.risks.values()]
    return [_cell(score.figures[name][index], form), interval, *models]


def _starred(cells: Sequence[str | None], costs: Sequence[float]) -> Sequence[str | None]:
    """Mark the least cost, and any model that shows the same digits. A gap leaves no winner."""
    if any(map(math.isnan, costs)):
        return cells
    winner = cells[costs.index(min(costs))]
    return [f"*{cell}" if cell == winner else cell for cell in cells]


def _leads(score: Score) -> str:
    leads = []
    for name in list(MODEL_NAMES)[1:]:
        lead = score.by_model["circuit"]["log_likelihood"] - score.by_model[name]["log_likelihood"]
        if name in score.intervals and math.isfinite(lead):
            low, high = score.intervals[name][:, 0]
            form = ".3f" if abs(lead) < 1e6 else ".3g"  # one absurd row can give 200 digits
            span = f"{low:z{form}} to {high:z{form}}"
            leads.append(f"{lead:+z{form}} ({span}) over the {MODEL_NAMES[name]}")
    return f"Circuit's log-likelihood lead: {', '.join(leads)}." if leads else ""


def _cell(value: float, form: Format) -> str | None:
    if math.isnan(value):
        return None
    return form(value) if math.isfinite(value) else "∞" if value > 0 else "−∞"


def _loss_format(comparison: ModelComparison) -> Format:
    return _percent if comparison.scoring.are_losses_fractions else cell_text


def _percent(value: float) -> str:
    return loss_text(value, is_fraction=True)


def _frequency(value: float) -> str:
    return f"{value:.3%}" if 0 < value < 1e-3 else f"{value:.2%}"


def _plain(value: float) -> str:
    return f"{value:z.2f}"
