"""The page that sets published, reproduced and our best side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qpg_cli.paper.reproduction.catalogue import Item
from qpg_cli.paper.reproduction.claims import Claim
from qpg_cli.reporting.content import Cell, Picture, Section, Table

REPRODUCED, NOT_REPRODUCED, SKIPPED = "reproduced", "does not reproduce", "skipped"
SETUP_AGREES, SETUP_DIFFERS = "set-up agrees", "set-up differs"
KEYS = ("item", "quantity", "published", "reproduced", "best", "tolerance", "verdict")
_HEADINGS = ("Item", "Quantity", "Published", "Reproduced", "Our best", "Tolerance", "Verdict")
_HOW_TO_READ = (
    "'Reproduced' follows the paper's own protocol, with seeds 0, 1, 2 and so on; the paper gives "
    "none. Each verdict compares it with 'Published' by the row's tolerance. 'Our best' is not "
    "judged, and is a dash where our method has no such quantity. Counts and identities only check "
    "the set-up, so they are not counted as results."
)

Row = dict[str, Any]


def claim_row(item: Item, claim: Claim) -> Row:
    numbers = [np.asarray(n).item() for n in (claim.published, claim.reproduced, claim.best)]
    verdicts = (SETUP_DIFFERS, SETUP_AGREES) if claim.is_setup else (NOT_REPRODUCED, REPRODUCED)
    verdict = verdicts[claim.holds]
    cells = (item.name, claim.quantity, *numbers, claim.tolerance.text, verdict)
    return dict(zip(KEYS, cells, strict=True))


def skipped_row(item: Item) -> Row:
    return dict.fromkeys(KEYS) | {"item": item.name, "quantity": "Needs prices", "verdict": SKIPPED}


def counts(rows: Sequence[Row]) -> dict[str, int]:
    verdicts = [row["verdict"] for row in rows]
    return {
        "rows_reproduced": verdicts.count(REPRODUCED),
        "rows_not_reproduced": verdicts.count(NOT_REPRODUCED),
        "setup_agrees": verdicts.count(SETUP_AGREES),
        "setup_differs": verdicts.count(SETUP_DIFFERS),
    }


def comparison_table(title: str, rows: Sequence[Row], with_items: bool = True) -> Table:
    def cell(row: Row, key: str) -> Cell:
        never = key == "reproduced" and row[key] is None and row["verdict"] != SKIPPED
        return "never" if never else row[key]

    first = 0 if with_items else 1
    return Table(title, _HEADINGS[first:], [[cell(row, k) for k in KEYS[first:]] for row in rows])


def overview(rows: Sequence[Row], sources: Mapping[str, str], notes: Sequence[str]) -> Section:
    agreed, differing, alike, unlike = counts(rows).values()
    missed = [row for row in rows if row["verdict"] in (NOT_REPRODUCED, SETUP_DIFFERS)]
    facts: list[tuple[str, Cell]] = [
        ("Results reproduced", agreed),
        ("Results that do not reproduce", differing),
        ("Set-up facts that agree", f"{alike} of {alike + unlike}"),
        *((f"Data of the {name} assets", source) for name, source in sources.items()),
    ]
    tables = [comparison_table("What does not reproduce", missed)] if missed else []
    return Section("Overview", [_HOW_TO_READ, *notes], [Table("Summary", (), facts), *tables])


def item_section(item: Item, rows: Sequence[Row], picture: Picture) -> Section:
    table = comparison_table("The paper's numbers", rows, with_items=False)
    return Section(item.title, tables=[table], pictures=[picture])
