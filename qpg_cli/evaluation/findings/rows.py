"""What is amiss in the rows themselves, whichever model is scored on them."""

from collections.abc import Iterator

import numpy as np

from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.bootstrap import FEWEST_ROWS
from qpg_cli.evaluation.comparison import ModelComparison, Score, unmeasurable
from qpg_cli.evaluation.findings.finding import Finding
from qpg_cli.evaluation.row_sets import RowSet, rows_in_common
from qpg_cli.evaluation.statistics import LEVEL_NAMES, observed_mean

_MOST_SCALE = 10
# In training deviations. No model here expects the first; the second counts if it sways the score.
_ABSURD, _FAR, _SWAYING_NATS = 30, 8, 1
_MOST_NAMED_ROWS, _MOST_NAMED_FLAWS = 5, 50


def flaws(assessment: Assessment) -> Iterator[Finding]:
    for rows in assessment.sets:
        where = f"In {rows.title}. " if rows.key == "on" else ""
        for kind, note in rows.reading.flaw_notes(_MOST_NAMED_FLAWS).items():
            yield Finding(kind, where + note)


def about_the_rows(assessment: Assessment) -> Iterator[Finding]:
    training, last = assessment.sets[0], assessment.sets[-1]
    if last.key == "on" and (shared := rows_in_common(training, last)):
        yield Finding(
            "overlap",
            f"{shared:,} rows of {last.title} overlap the training data, so its scores are "
            "not out of sample. Choose later rows with --set data.start=DATE.",
        )
    if last.key == "on" and training.rows is not None and last.rows is not None:
        ratio = np.nanmedian(
            observed_mean(np.abs(last.rows)) / observed_mean(np.abs(training.rows))
        )
        # A few rows can be that quiet by chance, but hardly that wild.
        if ratio > _MOST_SCALE or (ratio < 1 / _MOST_SCALE and len(last.rows) >= FEWEST_ROWS):
            yield Finding(
                "units",
                f"The observations of {last.title} are {ratio:.3g} times the size of the training "
                "data's. Check its units: --set data.kind and data.percent describe it.",
            )
    for rows in assessment.sets:
        lacking = ["correlations"] if rows.correlation is None else []
        if score := assessment.scores.get(rows.key):
            missing = unmeasurable(score.rows)
            levels = [text for name, text in LEVEL_NAMES.items() if f"es_{name}" in missing]
            lacking += [f"VaR and expected shortfall at {', '.join(levels)}"] * bool(levels)
            lacking += ["skewness and kurtosis"] * ("skewness" in missing)
            lacking += ["intervals"] * (score.rows < FEWEST_ROWS)
        if lacking:
            message = f"Left out, because {rows.description()} cannot give them: "
            yield Finding("few_rows", message + "; ".join(lacking) + ".")


def outliers(comparison: ModelComparison, rows: RowSet, score: Score) -> Iterator[Finding]:
    if rows.rows is None:
        return
    sizes = np.nan_to_num(np.abs(comparison.scoring.standardised(rows.rows)))
    largest = sizes.max(axis=1)
    cost = np.nan_to_num((np.median(score.log_densities) - score.log_densities) / score.rows)
    far = np.flatnonzero((largest > _ABSURD) | ((largest > _FAR) & (cost > _SWAYING_NATS)))
    named = [
        f"{f'row {row + 1:,}' if rows.dates is None else rows.dates[row]} "
        f"({comparison.model.assets[sizes[row].argmax()]}, {largest[row]:,.3g} standard deviations)"
        for row in far[np.argsort(-largest[far])][:_MOST_NAMED_ROWS]
    ]
    if named:
        lowered = f" They lower its log-likelihood by {cost[far].sum():,.3g} nats a row."
        yield Finding(
            "outliers",
            f"Far outliers in {rows.title}, {len(far):,} in all: {', '.join(named)}."
            f"{lowered * bool(cost[far].sum() > 0)} Check those values.",
        )
