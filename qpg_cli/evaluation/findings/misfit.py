"""Where the circuit's distribution is not the data's, and which model's figures are unsure."""

import math
from collections.abc import Iterator

import numpy as np

from qpg_cli.evaluation.comparison import MODEL_NAMES, ModelComparison, Score
from qpg_cli.evaluation.findings.finding import STANDARD_ERRORS, Finding
from qpg_cli.evaluation.marginal_comparison import MarginalComparison
from qpg_cli.evaluation.row_sets import RowSet
from qpg_cli.families.registry import family
from qpg_cli.optics import Floats

_LEAST_KURTOSIS = 0.5
_LEAST_SKEWNESS = 0.5
_LEAST_NEGATIVE_SHARE = 0.01
_LEAST_LEAD = 0.005
# Twice the t's total gain in log-likelihood passes this once in 1,000 normal samples.
_LIKELIHOOD_RATIO = 10
_MOST_NOISE = 0.05


def about_the_models(comparison: ModelComparison) -> Iterator[Finding]:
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


def heavy_tails(comparison: ModelComparison, score: Score) -> Iterator[Finding]:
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


def baseline_wins(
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


def shortfall(comparison: ModelComparison, rows: RowSet, score: Score) -> Iterator[Finding]:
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


def skew(comparison: ModelComparison, score: Score) -> Iterator[Finding]:
    if "skewness" not in score.intervals or comparison.day:
        return
    skewness, (low, high) = score.figures["skewness"][1:], score.intervals["skewness"][:, 1:]
    own, assets = comparison.risks["circuit"].figures["skewness"][1:], comparison.model.assets
    least = max(_LEAST_SKEWNESS, STANDARD_ERRORS * math.sqrt(6 / score.rows))
    is_missed = (np.abs(skewness - own) > least) & ((own < low) | (own > high))
    if is_missed.any():
        worst = int(np.where(is_missed, np.abs(skewness - own), 0).argmax())
        yield Finding(
            "skew",
            f"Skew is not captured in {is_missed.sum()} of {len(assets)} series. The widest gap "
            f"is for {assets[worst]}: {skewness[worst]:z.1f} in the data, and {own[worst]:z.1f} in "
            "the circuit. One tail comes out too light and the other too heavy.",
        )


def negative_values(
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
