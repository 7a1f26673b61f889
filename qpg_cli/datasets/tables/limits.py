"""How large a table may be."""

from qpg_cli.errors import InputError

MAX_BYTES = 512 * 2**20
MAX_CELLS = 50_000_000


def check_bytes(count: int, source: str) -> None:
    if count > MAX_BYTES:
        raise InputError(
            f"{source} is too large: the limit is {MAX_BYTES // 2**20} MiB, after unpacking. "
            "Keep fewer rows or assets."
        )


def check_cells(count: int, source: str) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"{source} is too large: the limit is {MAX_CELLS:,} cells. Keep fewer rows or assets."
        )
