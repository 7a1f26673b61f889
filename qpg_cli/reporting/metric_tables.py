"""Tables of the paper's metrics."""

from typing import Any

from qpg_cli.reporting.content import Cell, Table


def residual_table(metrics: dict[str, Any]) -> Table:
    rows = [
        (f"{row['from']:g} to {row['to']:g}", row["pairs"], f"{row['fraction']:.1%}")
        for row in metrics["residual_bins"]
    ]
    return Table("Residuals", ("|ΔC|", "Pairs", "Share"), rows)


def marginal_tables(metrics: dict[str, Any]) -> list[Table]:
    def rows(*keys: str) -> list[list[Cell]]:
        mean: list[Cell] = ["Mean", *(metrics.get(f"{key}_mean") for key in keys)]
        return [
            mean,
            *([row["asset"], *(row[key] for key in keys)] for row in metrics["marginals"]),
        ]

    return [
        Table(
            "Marginals after the affine map",
            ("Asset", "TVD", "Perfect TVD", "KS", "Perfect KS", "KS p-value"),
            rows("tvd", "tvd_perfect", "ks", "ks_perfect", "ks_p"),
            f"{metrics['marginal_rows']:,} rows against {metrics['marginal_shots']:,} samples. "
            "'Perfect' is the score if the rows really came from the model.",
        ),
        Table(
            "Marginals before the affine map",
            ("Asset", "TVD", "KS", "KS p-value"),
            rows("tvd_raw", "ks_raw", "ks_p_raw"),
        ),
    ]
