"""The report's sections on how the circuit works and what building it would take."""

from qpg_cli.config.circuit import Bounds
from qpg_cli.config.schema import Config
from qpg_cli.explanation.explanation import Explanation, by_share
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


def explanation_sections(explanation: Explanation, config: Config) -> list[Section]:
    return [
        _circuit_section(explanation),
        _source_section(explanation),
        _hardware_section(explanation, config),
    ]


def _circuit_section(explanation: Explanation) -> Section:
    diagram = circuit_figure(explanation.model.circuit, explanation.model.assets)
    key = "Time runs to the right. S squeezes, R turns the phase, and crossings are beam splitters."
    after = "The correlation matrix of the modes after each layer."
    return Section(
        "Circuit",
        tables=[layer_table(explanation)],
        pictures=[
            picture("circuit", key, diagram),
            picture("layers", after, layers_figure(explanation)),
        ],
    )


def _source_section(explanation: Explanation) -> Section:
    assets = explanation.model.assets
    kept = ""
    if len(assets) > MOST_FACTORS:
        kept += f" These are the {MOST_FACTORS} largest of {len(assets):,} factors."
    if len(assets) > MOST_ASSETS:
        kept += f" Only the {MOST_ASSETS} assets that load most on them are shown."
    pictures: list[Picture] = []
    for name, what, factors in (
        ("loadings", "each source", explanation.factors),
        ("stretch_loadings", "each stretch squeezer", by_share(explanation.stretch)),
    ):
        if factors:
            caption = f"The assets' loadings on {what}, and its share of variance.{kept}"
            pictures.append(picture(name, caption, loadings_figure(factors, assets)))
    tables = [source_table(explanation), factor_table(explanation), *tails_tables(explanation)]
    return Section("Sources", tables=tables, pictures=pictures)


def _hardware_section(explanation: Explanation, config: Config) -> Section:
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
        [budget_table(explanation), sensitivity_table(explanation)],
        [picture("hardware", caption, hardware_figure(explanation))],
    )
