"""Tables of what was read and what was trained."""

from typing import Any

from qpg_cli.reporting.content import Cell, Table

_NAMED_ASSETS = 24
_NAMED_GAPS = 3
_VERDICTS = {
    "correlations": "Correlations",
    "distribution": "Distribution",
    "stopped_by": "Search ended by",
}


def data_table(data: dict[str, Any]) -> Table:
    """From `Dataset.summary`."""
    assets = data["assets"]
    names = ", ".join(assets[:_NAMED_ASSETS]) + (", …" if len(assets) > _NAMED_ASSETS else "")
    rows: list[tuple[str, Cell]] = [
        ("Source", data["source"]),
        ("Holds", data["kind"] + (f" ({data['field']})" if data["field"] else "")),
        (f"Assets ({len(assets)})", names),
    ]
    if "start" in data:
        rows.append(("Span", f"{data['start']} to {data['end']}"))
    if "observations" in data:
        unit = "observations" if data["kind"] == "values" else "log returns"
        rows.append(("Rows kept", f"{data['rows']:,} ({data['observations']:,} {unit})"))
        dropped = [f"{count:,}: {reason}" for reason, count in data["dropped"].items()]
        rows.append(("Rows dropped", "; ".join(dropped) or "none"))
        rows += _own_spans(data.get("spans", {}), data["observations"])
    if gaps := data["gaps"]:
        spans = "; ".join(f"{before} to {after}" for before, after in gaps[:_NAMED_GAPS])
        more = "; …" if len(gaps) > _NAMED_GAPS else ""
        rows.append(("Returns dropped", f"{len(gaps):,} across a long gap: {spans}{more}"))
    rows += [("Note", note) for note in data["notes"]]
    return Table("Data", (), rows)


def _own_spans(spans: dict[str, Any], whole: int) -> list[tuple[str, Cell]]:
    """Unless every asset has every row, each one's span and count, shortest first."""
    ordered = sorted(spans.items(), key=lambda item: item[1]["observations"])
    if not ordered or ordered[0][1]["observations"] == whole:
        return []
    lines = [
        f"{asset}: {span['start']} to {span['end']}, {span['observations']:,} observed"
        for asset, span in ordered[:_NAMED_ASSETS]
    ]
    if rest := ordered[_NAMED_ASSETS:]:
        lines.append(f"{len(rest):,} more, with at least {rest[0][1]['observations']:,} each")
    return [("" if index else "Each asset", line) for index, line in enumerate(lines)]


def fit_table(fit: dict[str, Any], metrics: dict[str, Any]) -> Table:
    rows: list[tuple[str, Cell]] = [
        ("Circuit", f"{fit['ansatz']}, {fit['modes']} mode{'s' * (fit['modes'] > 1)}"),
        ("Method", fit["method"]),
        ("Outcome", fit["status"]),
        *((label, fit[key]) for key, label in _VERDICTS.items() if key in fit),
        ("MSE_full", metrics["mse_full"]),
        ("Largest residual", metrics["max_residual"]),
    ]
    if "sign_agreement" in metrics:
        trivial = metrics["sign_agreement_always_positive"]
        agreement = f"{metrics['sign_agreement']:.1%} ('always positive' scores {trivial:.1%})"
        rows.append(("Sign agreement", agreement))
    if "gain_over_normal" in fit:
        gain = f"{fit['gain_over_normal']:.3g} nats a row, on the training rows"
        rows.append(("Gain over a normal", gain))
    rows.append(("Largest squeezing", f"{metrics['squeezing_db']:.2f} dB"))
    return Table("Fit", (), rows)


def restarts_table(fit: dict[str, Any]) -> Table:
    keys = ("name", "status", "mse_full", "evaluations", "stopped_by")
    rows = [[restart[key] for key in keys] for restart in fit["restarts"]]
    return Table("Restarts", ("Start", "Outcome", "MSE_full", "Evaluations", "Stopped by"), rows)


def training_tables(record: dict[str, Any]) -> list[Table]:
    """From a trained run's record."""
    tables = [data_table(record["data"]), fit_table(record["fit"], record["metrics"])]
    if record["fit"]["method"] == "lbfgs":
        tables.append(restarts_table(record["fit"]))
    return tables
