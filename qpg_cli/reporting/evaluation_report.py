"""An evaluation for a reader: all of it as a page, and the main tables for a terminal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from qpg_cli.config.schema import Config
from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.findings import Finding
from qpg_cli.explanation.explanation import Explanation
from qpg_cli.reporting.content import Section, Table
from qpg_cli.reporting.explanation_sections import explanation_sections
from qpg_cli.reporting.fit_sections import (
    correlation_sections,
    marginal_section,
    sets_table,
    training_section,
)
from qpg_cli.reporting.metric_tables import loss_table, marginal_tables
from qpg_cli.reporting.risk_sections import findings_sections, risk_sections
from qpg_cli.reporting.risk_tables import scoreboard
from qpg_cli.reporting.summaries import data_table, training_tables
from qpg_cli.store.trained import TrainedRun

_MOST_PRINTED_ASSETS = 8


@dataclass(frozen=True, eq=False)
class EvaluationReport:
    """`on` is the summary of other data, and `loss` the effect of another transmission."""

    run: TrainedRun
    config: Config
    assessment: Assessment
    findings: Sequence[Finding]
    on: dict[str, Any] | None = None
    loss: dict[str, Any] | None = None

    def title(self) -> str:
        title = f"{self.run.config.name} {self.run.directory.resolve().name}"
        title += f" on {self.on['source']}" if self.on else ""
        return title + (", with another transmission" if self.loss else "")

    def sections(self) -> list[Section]:
        """Training and explanation describe the circuit as trained, so a loss leaves them out."""
        run, assessment = self.run, self.assessment
        sections = findings_sections(self.findings)
        if self.on or self.loss:
            sections.append(Section("What is evaluated", tables=self._changes()))
        if not self.loss:
            sections.append(training_section(run))
        sections += correlation_sections(assessment)
        if assessment.marginals:
            bins = self.config.evaluate.bins
            sections.append(marginal_section(assessment.marginals, run.model.assets, bins))
        sections += risk_sections(assessment)
        if not self.loss:
            sections += explanation_sections(Explanation.of(run.model, run.target), run.config)
        return sections

    def terminal_tables(self) -> list[Table]:
        assessment = self.assessment
        tables = self._changes() or training_tables(self.run.record)
        if len(assessment.sets) > 1:
            tables.append(sets_table(assessment))
        elif assessment.marginals:
            marginals = marginal_tables(assessment.marginals.metrics)[0]
            is_short = len(assessment.model.assets) <= _MOST_PRINTED_ASSETS
            tables.append(marginals if is_short else replace(marginals, rows=marginals.rows[:1]))
        if comparison := assessment.comparison:
            scored = [pair for pair in assessment.scored() if not self.on or pair[0].key == "on"]
            tables += [scoreboard(comparison, rows, score) for rows, score in scored]
        return tables

    def _changes(self) -> list[Table]:
        tables = [replace(data_table(self.on), title="Other data")] if self.on else []
        return tables + ([loss_table(self.loss)] if self.loss else [])
