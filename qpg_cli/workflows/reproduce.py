"""`qpg reproduce`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from matplotlib import rc_context

from qpg_cli import progress
from qpg_cli.datasets.loading import load_dataset
from qpg_cli.datasets.settings import DataConfig
from qpg_cli.errors import InputError, QpgError
from qpg_cli.families.fitting import fit_model
from qpg_cli.files.atomic import write_bytes, write_json
from qpg_cli.files.tables import write_rows
from qpg_cli.paper.reproduction import comparison
from qpg_cli.paper.reproduction.catalogue import Item, chosen_items
from qpg_cli.paper.reproduction.claims import Exhibit
from qpg_cli.paper.reproduction.experiments import Experiment, paper_config
from qpg_cli.reporting.canvas import rendered
from qpg_cli.reporting.content import Picture, Section
from qpg_cli.reporting.page import write_report
from qpg_cli.resources import DATA
from qpg_cli.store.runs import DEFAULT_RUNS_DIR, new_run
from qpg_cli.workflows.outcome import Outcome

_PRINT_DPI = 200


def reproduce(
    items: Sequence[str] = (),
    data: str | Path | None = None,
    runs_dir: str | Path = DEFAULT_RUNS_DIR,
    jobs: int = 1,
    offline: bool = False,
) -> Outcome:
    """Make the paper's figures and tables. A number that does not reproduce is not a failure.

    `data` is a folder with five.csv and twenty.csv. `offline` keeps to the cache of Yahoo's prices.
    """
    chosen = chosen_items(items)
    names = sorted({item.experiment for item in chosen if item.experiment})
    experiments = _experiments(names, None if data is None else Path(data), offline, jobs)
    skipped = [i for i in chosen if i.needs_prices and not experiments["five"].has_prices]
    notes = [_skipped_note(skipped)] if skipped else []
    sources = {name: found.dataset.reading.source for name, found in experiments.items()}
    rows, sections = [], []
    metrics: dict[str, float] = {}
    with new_run(Path(runs_dir), "reproduce", "reproduce") as (directory, record):
        for item in progress.track(chosen, "Reproducing the paper"):
            if item in skipped:
                rows.append(comparison.skipped_row(item))
                sections.append(Section(item.title, notes))
                continue
            exhibit = item.make(experiments[item.experiment]) if item.experiment else item.make()
            own_rows = [comparison.claim_row(item, claim) for claim in exhibit.claims]
            sections.append(
                comparison.item_section(item, own_rows, _saved(directory, item, exhibit))
            )
            rows += own_rows
            metrics |= exhibit.metrics
        metrics |= comparison.counts(rows)
        about = {"items": [i.name for i in chosen], "skipped": [i.name for i in skipped]}
        record |= about | {"metrics": metrics, "experiments": _provenance(experiments)}
        results = metrics | about | {"sources": sources, "comparison": rows}
        write_json(directory / "metrics.json", results)
        write_rows(directory / "comparison.csv", comparison.KEYS, [row.values() for row in rows])
        overview = comparison.overview(rows, sources, notes)
        report = write_report(directory, "The paper, reproduced", [overview, *sections])
    return Outcome(
        {"run": str(directory), "report": str(report), **results},
        [comparison.comparison_table("The paper's numbers", rows), overview.tables[0]],
        notes,
    )


def _experiments(
    names: list[str], folder: Path | None, offline: bool, jobs: int
) -> dict[str, Experiment]:
    """Prices from `folder`; or else from the cache or Yahoo; or else the shipped correlations."""
    if folder is not None and not folder.is_dir():
        raise InputError(f"--data must be a folder with five.csv and twenty.csv; got {folder}.")
    experiments = {}
    for name in names:
        config = paper_config(name)
        if folder is not None:
            path = folder / f"{name}.csv"
            if not path.is_file():
                raise InputError(f"--data has no {path}. Make it with: {_fetching(name, path)}")
            dataset = load_dataset(config.data.model_copy(update={"path": path}))
        else:
            try:
                dataset = load_dataset(config.data, tries=0 if offline else 1)
            except QpgError:
                offline = True  # one refusal from Yahoo is enough
                shipped = DATA / f"paper_{name}_correlation.csv"
                dataset = load_dataset(DataConfig(path=shipped, kind="correlation"))
        experiments[name] = Experiment(config, dataset, partial(fit_model, jobs=jobs))
    return experiments


def _fetching(name: str, path: Path | str) -> str:
    return f"qpg fetch paper-{name} --out {path}"


def _skipped_note(skipped: list[Item]) -> str:
    names = " ".join(item.name for item in skipped)
    return (
        f"Skipped {names.replace(' ', ' and ')}: the prices are not cached, and did not come from "
        f"Yahoo. With a network, get them with: {_fetching('five', 'prices/five.csv')} && "
        f"qpg reproduce {names} --data prices"
    )


def _saved(directory: Path, item: Item, exhibit: Exhibit) -> Picture:
    """Write the PDF and the numbers. The report writes the PNG beside them."""
    stem = directory / "plots" / item.name
    with rc_context({"pdf.fonttype": 42}):  # many journals refuse the default Type 3 fonts
        write_bytes(stem.with_suffix(".pdf"), rendered(exhibit.figure, "pdf", _PRINT_DPI))
    write_rows(stem.with_suffix(".csv"), exhibit.header, exhibit.rows)
    return Picture(item.name, exhibit.caption, rendered(exhibit.figure, "png", _PRINT_DPI))


def _provenance(experiments: dict[str, Experiment]) -> dict[str, object]:
    return {
        name: {
            "data": found.dataset.summary() | {"sha256": found.dataset.fingerprint()},
            "config": found.config.model_dump(mode="json", exclude_none=True),
        }
        for name, found in experiments.items()
    }
