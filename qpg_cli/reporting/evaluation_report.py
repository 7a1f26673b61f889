"""An evaluation for a reader: all of it as a page, and the main tables for a terminal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from qpg_cli.config.schema import Config
from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.findings import Finding
from qpg_cli.reporting.content import Section, Table
from qpg_cli.reporting.fit_sections import (
    correlation_sections,
    correlation_verdict,
    marginal_section,
    sets_table,
    training_section,
)
from qpg_cli.reporting.metric_tables import loss_table, marginal_tables
from qpg_cli.reporting.mmd_tables import mmd_tables
from qpg_cli.reporting.risk_sections import detail_sections, headline_section
from qpg_cli.reporting.risk_tables import fit_scoreboard, risk_scoreboards
from qpg_cli.reporting.summaries import data_table, training_tables
from qpg_cli.store.trained import TrainedRun

_MOST_PRINTED_ASSETS = 8


@dataclass(frozen=True, eq=False)
class EvaluationReport:
    """`on` is the summary of other data, and `loss` the effect of other hardware."""

    run: TrainedRun
    config: Config
    assessment: Assessment
    findings: Sequence[Finding]
    on: dict[str, Any] | None = None
    loss: dict[str, Any] | None = None

    def title(self) -> str:
        title = f"{self.run.config.name} {self.run.directory.resolve().name}"
        title += f" on {self.on['source']}" if self.on else ""
        return title + (", on other hardware" if self.loss else "")

    def sections(self) -> list[Section]:
        """The answer first, and the rest folded. Under another loss, training is left out."""
        run, assessment = self.run, self.assessment
        opening = f"The circuit is {run.description}. {correlation_verdict(assessment)}"
        sections = [headline_section(assessment, opening, self._changes())]
        if self.findings:
            sections.append(Section("What it misses", [found.message for found in self.findings]))
        details = [*detail_sections(assessment), *correlation_sections(assessment)]
        if assessment.marginals:
            bins = self.config.evaluate.bins
            details.append(marginal_section(assessment.marginals, run.model.assets, bins))
        if not self.loss:
            details.append(training_section(run))
        return sections + [replace(part, is_folded=bool(assessment.scores)) for part in details]

    def terminal_tables(self) -> list[Table]:
        assessment = self.assessment
        tables = self._changes() or training_tables(self.run.record)
        if len(assessment.sets) > 1:
            tables.append(sets_table(assessment))
        elif assessment.marginals:
            marginals = marginal_tables(assessment.marginals.metrics)[0]
            is_short = len(assessment.model.assets) <= _MOST_PRINTED_ASSETS
            tables.append(marginals if is_short else replace(marginals, rows=marginals.rows[:1]))
        for rows, score in assessment.scored():
            if (comparison := assessment.comparison) and (not self.on or rows.key == "on"):
                tables += mmd_tables(assessment, rows)
                tables.append(fit_scoreboard(comparison, rows, score))
                tables += risk_scoreboards(comparison, rows, score)
        return tables

    def _changes(self) -> list[Table]:
        tables = [replace(data_table(self.on), title="Other data")] if self.on else []
        return tables + ([loss_table(self.loss)] if self.loss else [])
