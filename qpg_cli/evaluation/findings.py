"""What the circuit fails to capture, in words. Each finding is a test on the data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.bootstrap import FEWEST_ROWS
from qpg_cli.evaluation.comparison import MODEL_NAMES, ModelComparison, Score, unmeasurable
from qpg_cli.evaluation.marginal_comparison import MarginalComparison
from qpg_cli.evaluation.persistence import autocorrelations, clustering_scores
from qpg_cli.evaluation.row_sets import RowSet, rows_in_common
from qpg_cli.evaluation.statistics import LEVEL_NAMES, observed_mean
from qpg_cli.families.registry import family
from qpg_cli.optics import Floats

# A finding must be both large enough to matter and too large to be chance.
_STANDARD_ERRORS = 4
_LEAST_KURTOSIS = 0.5
_LEAST_SKEWNESS = 0.5
_LEAST_AUTOCORRELATION = 0.3
_LEAST_NEGATIVE_SHARE = 0.01
_LEAST_LEAD = 0.005
# Twice the t's total gain in log-likelihood passes this once in 1,000 normal samples.
_LIKELIHOOD_RATIO = 10
_MOST_NOISE = 0.05
_MOST_SCALE = 10
# In training deviations. No model here expects the first; the second counts if it sways the score.
_ABSURD, _FAR, _SWAYING_NATS = 30, 8, 1
_MOST_NAMED_ROWS, _MOST_NAMED_FLAWS = 5, 50


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str


def findings(assessment: Assessment) -> list[Finding]:
    found = list(_about_the_rows(assessment))
    comparison, training = assessment.comparison, assessment.sets[0].rows
    if comparison is None or training is None:
        return found
    score, scored = assessment.scores["training"], assessment.scored()
    if score.no_exact_form:
        message = f"No log-likelihood is given for the circuit. {score.no_exact_form}"
        found.append(Finding("no_exact_form", message))
    flaws = list(_flaws(assessment))
    return [
        *(finding for finding in flaws if finding.kind != "split_lookalike"),
        *(finding for pair in scored for finding in _outliers(comparison, *pair)),
        *found,
        *_about_the_models(comparison),
        *_heavy_tails(comparison, score),
        *_baseline_wins(comparison, scored),
        *(finding for pair in scored for finding in _shortfall(comparison, *pair)),
        *_skew(comparison, score),
        *_negative_values(comparison, training, assessment.marginals),
        *_serial_dependence(comparison, training),
        *(finding for finding in flaws if finding.kind == "split_lookalike"),
    ]


def _flaws(assessment: Assessment) -> Iterator[Finding]:
    for rows in assessment.sets:
        where = f"In {rows.title}. " if rows.key == "on" else ""
        for kind, note in rows.reading.flaw_notes(_MOST_NAMED_FLAWS).items():
            yield Finding(kind, where + note)


def _about_the_rows(assessment: Assessment) -> Iterator[Finding]:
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


def _about_the_models(comparison: ModelComparison) -> Iterator[Finding]:
    student = comparison.baselines["student_t"]
    if student.shrinkage:
        yield Finding(
            "singular",
            "The training rows are singular (too few, or one series is a combination of others), "
            "so no likelihood has a maximum and in-sample log-likelihoods mean little. The "
            f"baselines' correlations are shrunk by {100 * student.shrinkage:.2g}%, and the t "
            "matches the rows' covariance and kurtosis.",
        )
    elif student.is_by_moments:
        yield Finding(
            "ties",
            "So many training rows tie that the Student t's likelihood has no maximum. It matches "
            "their covariance and kurtosis instead.",
        )
    for name, forecast in comparison.risks.items():
        value, error = forecast.figures["es_99"][0], forecast.errors["es_99"][0]
        spread = value - forecast.figures["var_95"][0]
        if (
            comparison.has_portfolio
            and forecast.shots
            and not error <= _MOST_NOISE * max(abs(value), spread)
        ):
            yield Finding(
                "noisy",
                f"The {MODEL_NAMES[name]}'s portfolio expected shortfall is dominated by a few "
                "extreme samples, and its standard error at 99% is over 5%. Do not rely on it.",
            )


def _heavy_tails(comparison: ModelComparison, score: Score) -> Iterator[Finding]:
    circuit, likelihood = comparison.risks["circuit"].figures, score.by_model
    data, model = score.figures["excess_kurtosis"][0], circuit["excess_kurtosis"][0]
    gain = likelihood["student_t"]["log_likelihood"] - likelihood["normal"]["log_likelihood"]
    is_heavy = data - model > _LEAST_KURTOSIS and 2 * score.rows * gain > _LIKELIHOOD_RATIO
    if not is_heavy or family(comparison.model.circuit.ansatz).FITS_SHAPE:
        return
    yield Finding(
        "heavy_tails",
        f"The data has heavy tails: its excess kurtosis is {data:.1f} against {model:z.1f} for "
        f"this circuit. A Student t gains {gain:.2f} "
        f"nats a row over a normal. To fit the tails, train with circuit.ansatz: tails "
        f"(--set circuit.ansatz=tails).",
    )


def _baseline_wins(
    comparison: ModelComparison, scored: list[tuple[RowSet, Score]]
) -> Iterator[Finding]:
    for rows, score in scored:
        likelihood = {name: values["log_likelihood"] for name, values in score.by_model.items()}
        rival = max(comparison.baselines, key=likelihood.__getitem__)
        if rival in score.intervals and score.intervals[rival][1, 0] < -_LEAST_LEAD:
            yield Finding(
                "baseline_wins",
                f"The {MODEL_NAMES[rival]} beats the circuit on {rows.title}, by "
                f"{likelihood[rival] - likelihood['circuit']:,.2f} nats a row.",
            )


def _shortfall(comparison: ModelComparison, rows: RowSet, score: Score) -> Iterator[Finding]:
    if "es_975" not in score.intervals or not comparison.has_portfolio or comparison.day:
        return
    low, high = score.intervals["es_975"][:, 0]
    value = comparison.risks["circuit"].figures["es_975"][0]
    form = ".2%" if comparison.scoring.are_losses_fractions else ",.5g"
    if value < low or value > high:
        yield Finding(
            "shortfall",
            f"The circuit {'under' if value < low else 'over'}states the portfolio's 97.5% "
            f"expected shortfall on {rows.title}: {value:{form}}, where the data's 95% interval "
            f"is {low:{form}} to {high:{form}}.",
        )


def _outliers(comparison: ModelComparison, rows: RowSet, score: Score) -> Iterator[Finding]:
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


def _skew(comparison: ModelComparison, score: Score) -> Iterator[Finding]:
    if "skewness" not in score.intervals or comparison.day:
        return
    skewness, (low, high) = score.figures["skewness"][1:], score.intervals["skewness"][:, 1:]
    own, assets = comparison.risks["circuit"].figures["skewness"][1:], comparison.model.assets
    least = max(_LEAST_SKEWNESS, _STANDARD_ERRORS * math.sqrt(6 / score.rows))
    is_missed = (np.abs(skewness - own) > least) & ((own < low) | (own > high))
    if is_missed.any():
        worst = int(np.where(is_missed, np.abs(skewness - own), 0).argmax())
        yield Finding(
            "skew",
            f"Skew is not captured in {is_missed.sum()} of {len(assets)} series. The widest gap "
            f"is for {assets[worst]}: {skewness[worst]:z.1f} in the data, and {own[worst]:z.1f} in "
            "the circuit. One tail comes out too light and the other too heavy.",
        )


def _negative_values(
    comparison: ModelComparison, training: Floats, marginals: MarginalComparison | None
) -> Iterator[Finding]:
    if marginals is None:
        return
    zero = comparison.scoring.standardised(np.zeros(training.shape[1]))
    shares = np.mean(marginals.generated < zero[:, None], axis=1) * (np.nanmin(training, 0) >= 0)
    is_wrong = shares > max(_LEAST_NEGATIVE_SHARE, 10 / len(training))
    if is_wrong.any():
        yield Finding(
            "negative_values",
            f"The circuit draws negative values for {is_wrong.sum()} series that never have any: "
            f"{shares.max():.0%} of the samples of {comparison.model.assets[shares.argmax()]}. "
            "Fitting the logarithms of the values avoids this.",
        )


def _serial_dependence(comparison: ModelComparison, training: Floats) -> Iterator[Finding]:
    assets, least = comparison.model.assets, _STANDARD_ERRORS / math.sqrt(len(training))
    (levels,) = autocorrelations(training, 1)
    if (is_dependent := np.abs(levels) > max(least, _LEAST_AUTOCORRELATION)).any():
        worst = int(np.abs(levels).argmax())
        yield Finding(
            "serial_dependence",
            f"Order in time is not captured: {is_dependent.sum()} of {len(assets)} series depend "
            f"on their last value (lag-1 autocorrelation reaches {levels[worst]:.2f}, for "
            f"{assets[worst]}). The circuit and the baselines draw each row independently, so "
            "their samples are not a time series."
            + " Memory sets volatilities and correlations, not the mean."
            * bool(comparison.day),
        )
    if comparison.day:
        return
    # A market's calm and rough spells show best in the portfolio.
    scores = clustering_scores(comparison.scoring.gains(training))
    if (is_clustered := scores > _STANDARD_ERRORS + math.log10(len(scores)) / 2).any():
        names = np.array(["the portfolio", *assets])[np.argsort(-scores)[: is_clustered.sum()]]
        yield Finding(
            "volatility_clustering",
            f"Order in time is not captured: large moves follow large moves, in "
            f"{', '.join(names[:3])}{f' and {len(names) - 3:,} more' * (len(names) > 3)}. The "
            "circuit and the baselines draw each row independently, so their risk figures are "
            "long-run averages over calm and rough spells. 'qpg forecast' gives tomorrow's.",
        )
