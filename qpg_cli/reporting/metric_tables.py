"""Tables of the paper's metrics."""

from collections.abc import Mapping
from typing import Any

from qpg_cli.reporting.content import Cell, Table

_FIT_TITLES = {
    "mse_full": "MSE_full",
    "max_residual": "Largest residual",
    "sign_agreement": "Sign agreement",
    "tvd_mean": "Mean TVD",
    "ks_mean": "Mean KS",
    "raw_deviation_mean": "Mean raw standard deviation",
}


def fit_comparison(title: str, fits: Mapping[str, dict[str, Any]], caption: str = "") -> Table:
    """A column for each of `fits`, and a row for each metric that any of them has."""

    def cell(fit: dict[str, Any], key: str) -> Cell:
        value = fit.get(key)
        return f"{value:.1%}" if key == "sign_agreement" and value is not None else value

    rows = [[name, *(cell(fit, key) for fit in fits.values())] for key, name in _FIT_TITLES.items()]
    kept = [row for row in rows if any(value is not None for value in row[1:])]
    return Table(title, ("", *fits), kept, caption)


def loss_table(effect: dict[str, Any]) -> Table:
    def heading(when: str, fit: dict[str, Any]) -> str:
        low, high = min(fit["transmission"]), max(fit["transmission"])
        if fit["device"]:  # η at the detectors is then only part of the loss
            when += ", on its device"
            if low == 1:
                return when
        return f"{when}, η = {low:g}" + (f" to {high:g}" if high > low else "")

    fits = {heading(key.replace("_", " ").capitalize(), fit): fit for key, fit in effect.items()}
    trained, evaluated = effect["as_trained"], effect["as_evaluated"]
    caption = (
        "The gates are as trained, and the affine map is calibrated again so that each output "
        "keeps its variance. Every other figure is for the evaluated hardware."
    )
    if keys := ", ".join(f"{key}: {value}" for key, value in evaluated["device"].items()):
        caption += f" It has {keys}."
        if not evaluated["has_mesh"]:
            caption += " There it needs no mesh, so splitter loss, jitter and depth play no part."
    if evaluated["squeezing_db"] < trained["squeezing_db"]:
        cut = (trained["squeezing_db"], evaluated["squeezing_db"])
        caption += " Squeezers of up to {:.1f} dB are cut to its {:.1f} dB.".format(*cut)
    return fit_comparison("What the loss does to the fit", fits, caption)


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

    shots = metrics["marginal_shots"]
    against = f"{shots:,} samples" if shots else "the exact distributions"
    return [
        Table(
            "Marginals after the affine map",
            ("Asset", "TVD", "Perfect TVD", "KS", "Perfect KS", "KS p-value"),
            rows("tvd", "tvd_perfect", "ks", "ks_perfect", "ks_p"),
            f"{metrics['marginal_rows']:,} rows against {against}. "
            "'Perfect' is the score if the rows really came from the model.",
        ),
        Table(
            "Marginals before the affine map",
            ("Asset", "TVD", "KS", "KS p-value"),
            rows("tvd_raw", "ks_raw", "ks_p_raw"),
        ),
    ]
