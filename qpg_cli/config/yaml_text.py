"""YAML in which every scalar is text, so that `1e-5`, `ON` and `0700` reach the schema as typed."""

import re
from pathlib import Path
from typing import Any

import yaml

from qpg_cli.errors import InputError
from qpg_cli.files.decoding import decoded

MAX_BYTES = 2**18
MAX_DEPTH = 20
MAX_VALUES = 50_000
_FENCE = re.compile(r"^```.*$", re.MULTILINE)
_NO_BREAK_SPACE = re.compile("(?<=[:,-])\u00a0|^[ \u00a0]+", re.MULTILINE)
_UNSET = ("", "~", "null", "Null", "NULL")


class _TextLoader(yaml.BaseLoader):
    """Counts depth and values as if every alias were written out, and stops at the limits."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._deepest = self._values = 0
        self._extents: dict[str | None, tuple[int, int]] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            node = super().compose_node(parent, index)
            # An alias inside its own anchor has no extent yet, and no end.
            self._count(*self._extents.get(event.anchor, (MAX_DEPTH + 1, 0)), event)
            return node
        deepest, values = self._deepest, self._values
        self._deepest = 0
        self._count(1, 1, event)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        self._extents[event.anchor] = (self._deepest - self._depth, self._values - values)
        self._deepest = max(deepest, self._deepest)
        return node

    def _count(self, depth: int, values: int, event: Any) -> None:
        self._deepest = max(self._deepest, self._depth + depth)
        self._values += values
        if self._deepest > MAX_DEPTH:
            problem = f"it nests deeper than the limit of {MAX_DEPTH} levels, aliases included"
        elif self._values > MAX_VALUES:
            problem = f"it has more than the limit of {MAX_VALUES:,} values, aliases included"
        else:
            return
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"the key {key.value!r} is repeated; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def parse(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = "indent with spaces, not tabs" if "'\\t'" in str(error.problem) else error.problem
        raise InputError(f"{origin}{line} is not valid YAML: {problem}.") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise InputError(f"{origin} is not YAML text. Save it as UTF-8.") from None


def read_mapping(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of 256 KiB for a config.")
    # Text copied from a web page brings its code fence and no-break spaces along.
    text = _FENCE.sub("", decoded(path.read_bytes(), str(path)))
    text = _NO_BREAK_SPACE.sub(lambda spaces: " " * len(spaces[0]), text)
    settings = parse(text, str(path))
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold settings as 'key: value' lines, such as 'data:'.")
    return settings


def without_unset(settings: Any) -> Any:
    """A key that is empty or null takes its default."""
    if not isinstance(settings, dict):
        return settings
    return {
        key: without_unset(value)
        for key, value in settings.items()
        if value is not None and value not in _UNSET
    }
