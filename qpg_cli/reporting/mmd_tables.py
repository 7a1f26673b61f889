"""The MMD of a circuit beside the classical models'."""

import math

from qpg_cli.evaluation.assessment import Assessment
from qpg_cli.evaluation.comparison import MODEL_NAMES
from qpg_cli.evaluation.row_sets import RowSet
from qpg_cli.reporting.content import Cell, Table

_NAMES = MODEL_NAMES | {"mixture": "mixture of normals"}


def mmd_tables(assessment: Assessment, rows: RowSet) -> list[Table]:
    """One table, or none for a circuit with no characteristic function."""
    if not (scores := assessment.mmds.get(rows.key)):
        return []
    normal = scores["normal"].log_likelihood
    lines = [
        [
            _NAMES[name],
            score.mmd,
            _shown(score.share_of_normal, "z.1%"),
            _shown(score.log_likelihood - normal, "z.3f"),
        ]
        for name, score in scores.items()
    ]
    caption = "Less the rows' own sampling noise, so a perfect model scores about 0."
    if rows.key == "training":
        caption = "These rows were fitted; data.holdout keeps some back for a test."
    columns = ("Model", "MMD²", "Share of a normal's", "Gain in nats")
    return [Table(f"Whole distribution on {rows.title}", columns, lines, caption)]


def _shown(value: float, style: str) -> Cell:
    return format(value, style) if math.isfinite(value) else None
