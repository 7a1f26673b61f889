"""The report's sections on how the circuit works and what building it would take."""

from qpg_cli.config.schema import Config
from qpg_cli.explanation.explanation import Explanation, by_share
from qpg_cli.reporting.canvas import picture
from qpg_cli.reporting.circuit_diagram import circuit_figure, figure_key
from qpg_cli.reporting.content import Picture, Section
from qpg_cli.reporting.explanation_figures import (
    MOST_ASSETS,
    MOST_FACTORS,
    layers_figure,
    loadings_figure,
)
from qpg_cli.reporting.explanation_tables import (
    factor_table,
    layer_table,
    source_table,
    tails_tables,
)
from qpg_cli.reporting.hardware_sections import hardware_sections
from qpg_cli.reporting.phase_space_sections import phase_space_sections


def explanation_sections(explanation: Explanation, config: Config) -> list[Section]:
    return [
        _circuit_section(explanation),
        *phase_space_sections(explanation.model, explanation.phase_space),
        _source_section(explanation),
        *hardware_sections(explanation, config),
    ]


def _circuit_section(explanation: Explanation) -> Section:
    circuit, assets = explanation.model.circuit, explanation.model.assets
    pictures = [picture("circuit", figure_key(circuit), circuit_figure(circuit, assets))]
    if explanation.telling_stages:
        after = "The correlation matrix of the modes after each layer that changes it."
        pictures.append(picture("layers", after, layers_figure(explanation)))
    return Section("Circuit", tables=[layer_table(explanation)], pictures=pictures)


def _source_section(explanation: Explanation) -> Section:
    assets = explanation.model.assets
    kept = ""
    if len(explanation.factors) > MOST_FACTORS:
        kept += f" These are the {MOST_FACTORS} largest of {len(explanation.factors):,} factors."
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
    tables = [table for table in tables if table.rows]
    return Section("Sources", tables=tables, pictures=pictures)
