"""Everything that can be reproduced, and the names that ask for it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qpg_cli.errors import InputError
from qpg_cli.paper.reproduction import convergence, correlations, marginals, mechanisms
from qpg_cli.paper.reproduction.claims import Exhibit


@dataclass(frozen=True)
class Item:
    """`make` takes the `Experiment` named by `experiment`, or nothing if there is none."""

    name: str
    title: str
    make: Callable[..., Exhibit]
    experiment: str | None = None
    needs_prices: bool = False


ITEMS = (
    Item("figure-1", "Figure 1: the circuit", mechanisms.ansatz),
    Item("figure-2", "Figure 2: squeezing", mechanisms.squeezing_sweep),
    Item("figure-3", "Figure 3: five assets", correlations.five_matrices, "five"),
    Item("figure-4", "Figure 4: marginals", marginals.histograms, "five", True),
    Item("figure-5", "Figure 5: twenty assets", correlations.twenty_matrices, "twenty"),
    Item("figure-6", "Figure 6: Kerr errors", mechanisms.kerr_errors),
    Item("figure-7", "Figure 7: phase", mechanisms.phase_sweep),
    Item("figure-8", "Figure 8: five-mode training", convergence.five_traces, "five"),
    Item("figure-9", "Figure 9: twenty-mode training", convergence.twenty_traces, "twenty"),
    Item("table-1", "Table I: the gates", mechanisms.gate_rules),
    Item("table-2", "Table II: marginal distances", marginals.distance_table, "five", True),
    Item("table-3", "Table III: residuals", correlations.residual_table, "twenty"),
    Item("loss", "Discussion: loss", mechanisms.loss),
)
_NUMBERED = re.compile(r"(fig|tab)(?:ure|le)?[-_. ]*(\d|i{1,3})")


def chosen_items(names: Sequence[str]) -> list[Item]:
    """The items named, in the paper's order; all of them if none is.

    >>> [item.name for item in chosen_items(["TableII", "fig3", "Figure 3"])]
    ['figure-3', 'table-2']
    """
    known, wanted = [item.name for item in ITEMS], set()
    for name in names:
        if _spelled_out(name) not in (*known, "all"):
            raise InputError(
                f"The paper has no item {name!r}. Name figure-1 to figure-9, table-1 to table-3 "
                "or loss; name nothing for all."
            )
        wanted.add(_spelled_out(name))
    return [item for item in ITEMS if not wanted or wanted & {item.name, "all"}]


def _spelled_out(name: str) -> str:
    if not (match := _NUMBERED.fullmatch(name.lower())):
        return name.lower()
    kind, number = match.groups()
    return f"{'figure' if kind == 'fig' else 'table'}-{number if number.isdigit() else len(number)}"
