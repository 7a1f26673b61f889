"""What a run's folder may be called, and the files that mark one."""

import os
import re
from pathlib import Path

from qpg_cli.errors import InputError

RECORD_FILE = "run.json"
CONFIG_FILE = "config.yaml"

_NAME = re.compile(r"\w([\w .+=,-]{0,98}[\w+=,-])?")


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"The name {name!r} cannot be a run's folder. Use up to 100 letters, digits, spaces, "
            "dots, hyphens and underscores, and start with a letter or digit."
        )
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        raise InputError(
            f"The name {name!a} cannot be a folder in this locale. Change it, or set PYTHONUTF8=1."
        ) from None
    return name


def name_from_file(path: Path) -> str:
    """
    >>> name_from_file(Path("my prices (1).csv.gz"))
    'my-prices-1'
    """
    path = path.resolve()
    stem = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return re.sub(r"[^\w.-]+", "-", stem)[:100].strip(".-") or "run"
