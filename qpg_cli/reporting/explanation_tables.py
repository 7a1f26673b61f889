"""Tables of what each part of a circuit does."""

from collections.abc import Sequence

import numpy as np

from qpg_cli.explanation.explanation import Explanation, by_share
from qpg_cli.explanation.factors import Factor
from qpg_cli.optics import DB_PER_UNIT_SQUEEZING, Floats
from qpg_cli.optics.settings import detector_names
from qpg_cli.reporting.content import Cell, Table, one_line

_MOST_TYPED_MODES = 8
_NAMED_LOADINGS = 5
_LEAST_SHARE = 1e-6


def layer_table(explanation: Explanation) -> Table:
    rows: list[list[Cell]] = []
    for stage in explanation.stages:
        spread = _span(stage.covariance.diagonal())
        largest = round(stage.largest_correlation, 12)
        rows.append([stage.layer, stage.role, spread, largest, explanation.mse_after(stage)])
    return Table(
        "Layers",
        ("After", "Role", "Variances", "Largest |C|", "MSE_full"),
        rows,
        "What the detectors would see if the circuit ended there. The vacuum has variance 1.",
    )


def _span(values: Floats) -> str:
    return " to ".join(dict.fromkeys([f"{values.min():.3g}", f"{values.max():.3g}"]))


def correlation_tables(explanation: Explanation) -> list[Table]:
    """For a terminal, where the report has heat maps."""
    assets = explanation.model.assets
    shown = min(len(assets), _MOST_TYPED_MODES)
    corner = f" (first {shown} of {len(assets)} modes)" if shown < len(assets) else ""
    tables, telling = [], explanation.telling_stages
    for stage in telling:
        labels: Sequence[str] | None = None
        if stage is explanation.stages[-1]:
            labels = assets
        elif stage is telling[-1]:  # as good as the outputs, but in the detectors' order
            labels = detector_names(explanation.model.circuit, assets)
        names = [one_line(labels[mode], 12) if labels else str(mode) for mode in range(shown)]
        rows = [
            [name, *(f"{value:z5.2f}" for value in row)]
            for name, row in zip(names, stage.correlation[:shown, :shown], strict=True)
        ]
        tables.append(Table(f"Correlations after: {stage.layer}{corner}", ["", *names], rows))
    return tables


def source_table(explanation: Explanation) -> Table:
    sources = explanation.sources
    columns: dict[str, list[Cell]] = {
        "Source": [source.name for source in sources],
        "dB": [source.squeezing * DB_PER_UNIT_SQUEEZING for source in sources],
        "Phase": [round(source.phase, 12) for source in sources],
        "Displacement": [source.displacement for source in sources],
        "Kerr κ": [source.kappa for source in sources],
        "Photons": [source.mean_photons for source in sources],
    }
    caption = "A Kerr gate or a subtraction follows the mesh, so no share belongs to one source."
    if explanation.factors:
        columns["Share"] = [f"{source.share:.1%}" for source in sources]
        columns["Mainly"] = [explanation.reading(by_share(s.factors)[0]) for s in sources]
        caption = "Share: the part of an asset's variance that the source carries, on average."
    if any(column.layer.endswith(" 2") for column in explanation.model.circuit.columns()):
        caption += " A layer that repeats before the mesh is shown as the sum of its settings."
    if explanation.has_pairs:
        caption += " A pair's phase and κ are sums over its two modes; only the sums matter."
    if (explanation.vacuum_share or 0) > _LEAST_SHARE:
        has_jitter = any(c.kind == "jitter" for c in explanation.model.circuit.columns())
        noise = "noise from loss and jitter" if has_jitter else "vacuum noise, let in by loss"
        caption += f" The other {explanation.vacuum_share:.1%} is {noise}."
    if explanation.model.circuit.is_lossy:
        caption += " Squeezing and photons are those at the source, before the loss."
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    return Table("Sources", list(shown), list(zip(*shown.values(), strict=True)), caption)


def factor_table(explanation: Explanation) -> Table:
    rows = [_factor_cells(factor, explanation) for factor in explanation.factors]
    caption = "A loading is the correlation of an asset with the factor."
    if explanation.has_pairs:
        caption += " A pair gives two factors: the sum and the difference of its modes."
    if any("axis" in factor.name for factor in explanation.factors):
        caption += " A complex mesh shows two axes of a source: 1 is the wider in phase space."
    return Table("Factors", ("Factor", "Share", "Reads as", "Loads on"), rows, caption)


def tails_tables(explanation: Explanation) -> list[Table]:
    """The drives, the ancillas and the stretch, where the circuit has them."""
    tables = []
    if drives := explanation.drives:
        spreads = [
            (layer, "all modes" if is_shared else "each mode", levels, _span(np.array(deviations)))
            for layer, is_shared, levels, deviations in drives
        ]
        header = ("Drive", "One level for", "Levels", "Deviation of the phase, rad")
        caption = "Each shot draws a random level, and a modulator turns each source by it."
        tables.append(Table("Drives", header, spreads, caption))
    if explanation.ancillas:
        ancillas = [
            (
                f"ancilla {index}",
                squeezing * DB_PER_UNIT_SQUEEZING,
                float(np.sinh(squeezing) ** 2),
                _span(cross_kerr),
            )
            for index, (squeezing, cross_kerr) in enumerate(explanation.ancillas, 1)
        ]
        caption = "Each of an ancilla's photons turns the phase of every source by that source's χ."
        tables.append(Table("Ancillas", ("", "dB", "Photons", "Cross-Kerr χ"), ancillas, caption))
    if explanation.stretch:
        rows = [
            [
                *_factor_cells(factor, explanation),
                -explanation.stretch[factor] * DB_PER_UNIT_SQUEEZING,
            ]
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
