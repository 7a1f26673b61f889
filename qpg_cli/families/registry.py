"""Each ansatz, and the folder of its family. A run imports only its own."""

from importlib import import_module
from typing import cast

from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.families.protocol import Family

FAMILIES = {
    "pairs": "independent",
    "single": "independent",
    "tails": "driven",
    "custom": "custom",
}


def family(ansatz: str) -> Family:
    if ansatz not in FAMILIES:
        raise InputError(
            f"Config key circuit.ansatz: should be one of {', '.join(FAMILIES)}; got {ansatz!r}."
            + did_you_mean(str(ansatz), FAMILIES)
        )
    return cast(Family, import_module(f"qpg_cli.families.{FAMILIES[ansatz]}.family"))
