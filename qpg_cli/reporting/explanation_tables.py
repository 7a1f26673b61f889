"""Tables of what each part of a circuit does."""

import numpy as np

from qpg_cli.explanation.explanation import Explanation, by_share
from qpg_cli.explanation.factors import Factor
from qpg_cli.explanation.sensitivity import trial_count
from qpg_cli.explanation.squeezing_budget import HARDWARE_DB
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING
from qpg_cli.reporting.content import Cell, Table, one_line

_MOST_TYPED_MODES = 8
_NAMED_LOADINGS = 5


def layer_table(explanation: Explanation) -> Table:
    rows: list[list[Cell]] = []
    for stage in explanation.stages:
        variances = stage.covariance.diagonal()
        spread = " to ".join(dict.fromkeys([f"{variances.min():.3g}", f"{variances.max():.3g}"]))
        largest = round(float(np.abs(np.triu(stage.correlation, 1)).max()), 12)
        rows.append([stage.layer, stage.role, spread, largest, explanation.mse_after(stage)])
    return Table(
        "Layers",
        ("After", "Role", "Variances", "Largest |C|", "MSE_full"),
        rows,
        "What the detectors would see if the circuit ended there. The vacuum has variance 1.",
    )


def correlation_tables(explanation: Explanation) -> list[Table]:
    """For a terminal, where the report has heat maps."""
    assets = explanation.model.assets
    shown = min(len(assets), _MOST_TYPED_MODES)
    corner = f" (first {shown} of {len(assets)} modes)" if shown < len(assets) else ""
    tables = []
    for stage in explanation.stages:
        names = [str(mode) for mode in range(shown)]
        if stage is explanation.stages[-1]:
            names = [one_line(asset, 12) for asset in assets[:shown]]
        rows = [
            [name, *(f"{value:z5.2f}" for value in row)]
            for name, row in zip(names, stage.correlation[:shown, :shown], strict=True)
        ]
        tables.append(Table(f"Correlations after: {stage.layer}{corner}", ["", *names], rows))
    return tables


def source_table(explanation: Explanation) -> Table:
    rows = [
        (
            source.name,
            source.squeezing * DB_PER_UNIT_SQUEEZING,
            round(source.phase, 12),
            source.kappa,
            source.mean_photons,
            f"{source.share:.1%}",
            explanation.reading(by_share(source.factors)[0]),
        )
        for source in explanation.sources
    ]
    caption = "Share: the part of an asset's variance that the source carries, on average."
    if explanation.has_pairs:
        caption += " A pair's phase and κ are sums over its two modes; only the sums matter."
    if explanation.model.circuit.is_lossy:
        caption += (
            f" The other {explanation.vacuum_share:.1%} is vacuum noise, let in by loss. Squeezing"
            " and photons are those at the source, before the loss."
        )
    columns = ("Source", "dB", "Phase", "Kerr κ", "Photons", "Share", "Mainly")
    return Table("Sources", columns, rows, caption)


def factor_table(explanation: Explanation) -> Table:
    rows = [_factor_cells(factor, explanation) for factor in explanation.factors]
    caption = "A loading is the correlation of an asset with the factor."
    if explanation.has_pairs:
        caption += " A pair gives two factors: the sum and the difference of its modes."
    return Table("Factors", ("Factor", "Share", "Reads as", "Loads on"), rows, caption)


def tails_tables(explanation: Explanation) -> list[Table]:
    """The ancillas and the stretch, where the circuit has them."""
    tables = []
    if explanation.ancillas:
        ancillas = [
            (
                f"ancilla {index}",
                squeezing * DB_PER_UNIT_SQUEEZING,
                float(np.sinh(squeezing) ** 2),
                f"{cross_kerr.min():.2g} to {cross_kerr.max():.2g}",
            )
            for index, (squeezing, cross_kerr) in enumerate(explanation.ancillas, 1)
        ]
        caption = "Each of an ancilla's photons turns the phase of every source by that source's χ."
        tables.append(Table("Ancillas", ("", "dB", "Photons", "Cross-Kerr χ"), ancillas, caption))
    if explanation.stretch:
        gains = dict(
            zip(explanation.stretch, -np.array(explanation.stretch_squeezing), strict=True)
        )
        rows = [
            [*_factor_cells(factor, explanation), gains[factor] * DB_PER_UNIT_SQUEEZING]
            for factor in by_share(explanation.stretch)
        ]
        columns = ("Squeezer", "Share", "Reads as", "Loads on", "Gain, dB")
        caption = (
            "These make the correlations. Their modes are correlated, so each squeezer's share and "
            "loadings are for what it adds to the wider ones."
        )
        tables.append(Table("Stretch squeezers", columns, rows, caption))
    return tables


def _factor_cells(factor: Factor, explanation: Explanation) -> list[Cell]:
    assets, strongest = explanation.model.assets, factor.strongest(_NAMED_LOADINGS)
    least = max(abs(factor.loadings[strongest[0]]) / 4, 0.005)
    named = [
        f"{assets[i]} {factor.loadings[i]:+.2f}"
        for i in strongest
        if abs(factor.loadings[i]) >= least
    ]
    return [factor.name, f"{factor.share:.1%}", explanation.reading(factor), ", ".join(named)]


def budget_table(explanation: Explanation) -> Table:
    budget = explanation.budget
    rows = [(db, mse, HARDWARE_DB.get(db, "")) for db, mse in budget.allowances]
    caption = f"Upper bounds: training with the limit may do better. {budget.method}"
    if budget.exact_db is not None:
        caption += f" An exact fit needs {budget.exact_db:.2f} dB."
    if explanation.model.circuit.is_lossy:
        caption += " The run's loss is included."
    return Table("Squeezing allowed", ("dB", "MSE_full at most", "Hardware"), rows, caption)


def sensitivity_table(explanation: Explanation) -> Table:
    return Table(
        "Errors in the settings",
        ("Wrong", "Error, rad", "MSE_full", "Largest residual"),
        explanation.sensitivity,
        f"Means of {trial_count(explanation.model.circuit.modes)} trials, with an independent "
        f"normal error on every angle or every phase. With none, "
        f"MSE_full is {explanation.mse_full:.2g}.",
    )
