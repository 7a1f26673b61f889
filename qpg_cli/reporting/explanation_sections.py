"""The report's sections on how the circuit works and what building it would take."""

from qpg_cli.config.circuit import Bounds
from qpg_cli.config.schema import Config
from qpg_cli.explanation.account import Account, by_share
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.circuit_diagram import circuit_figure
from qpg_cli.reporting.content import Picture, Section
from qpg_cli.reporting.explanation_figures import (
    MOST_ASSETS,
    MOST_FACTORS,
    hardware_figure,
    layers_figure,
    loadings_figure,
)
from qpg_cli.reporting.explanation_tables import (
    budget_table,
    factor_table,
    layer_table,
    sensitivity_table,
    source_table,
    tails_tables,
)


def explanation_sections(account: Account, config: Config) -> list[Section]:
    return [_circuit_section(account), _source_section(account), _hardware_section(account, config)]


def _circuit_section(account: Account) -> Section:
    diagram = circuit_figure(account.model.circuit, account.model.assets)
    key = "Time runs to the right. S squeezes, R turns the phase, and crossings are beam splitters."
    after = "The correlation matrix of the modes after each layer."
    return Section(
        "Circuit",
        tables=[layer_table(account)],
        pictures=[
            picture("circuit", key, diagram),
            picture("layers", after, layers_figure(account)),
        ],
    )


def _source_section(account: Account) -> Section:
    assets = account.model.assets
    kept = ""
    if len(assets) > MOST_FACTORS:
        kept += f" These are the {MOST_FACTORS} largest of {len(assets):,} factors."
    if len(assets) > MOST_ASSETS:
        kept += f" Only the {MOST_ASSETS} assets that load most on them are shown."
    pictures: list[Picture] = []
    for name, what, factors in (
        ("loadings", "each source", account.factors),
        ("stretch_loadings", "each stretch squeezer", by_share(account.stretch)),
    ):
        if factors:
            caption = f"The assets' loadings on {what}, and its share of variance.{kept}"
            pictures.append(picture(name, caption, loadings_figure(factors, assets)))
    tables = [source_table(account), factor_table(account), *tails_tables(account)]
    return Section("Sources", tables=tables, pictures=pictures)


def _hardware_section(account: Account, config: Config) -> Section:
    paragraphs = []
    bounds = config.circuit.bounds
    if bounds.beamsplitter != Bounds().beamsplitter or (bounds.squeezing or (0,))[0]:
        paragraphs.append(
            "The figures for the squeezing allowed assume free beam splitters and no least "
            "squeezing, unlike this run's circuit.bounds."
        )
    caption = (
        "Left: an upper bound on the best fit for each limit on the squeezing, with the levels "
        "measured on three platforms. Right: the fit with errors in the settings."
    )
    return Section(
        "Hardware",
        paragraphs,
        [budget_table(account), sensitivity_table(account)],
        [picture("hardware", caption, hardware_figure(account))],
    )
