"""From each earlier format of a run to today's. Only in memory: stored files never change."""

from collections.abc import Callable
from typing import Any

from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE

Content = dict[str, Any]


def _record_without_checksums(record: Content) -> Content:
    return record | {"checksums": dict.fromkeys(record.get("files", {}))}


def _config_before_shrinkage(settings: Content) -> Content:
    return settings | {"data": settings["data"] | {"correlation": "sample"}}


# The first entry takes each file that changed from format 1 to 2, the next from 2 to 3, and so on.
_STEPS: list[dict[str, Callable[[Content], Content]]] = [
    {RECORD_FILE: _record_without_checksums, CONFIG_FILE: _config_before_shrinkage},
]
FORMAT_VERSION = len(_STEPS) + 1


def migrated(file: str, content: Content, format_version: int) -> Content:
    """The parsed content of a run's `file`, as today's qpg would have written it."""
    for step in _STEPS[format_version - 1 :]:
        if file in step:
            content = step[file](content)
    return content
