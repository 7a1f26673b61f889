"""YAML in which every scalar is text, so that `1e-5`, `ON` and `0700` reach the schema as typed."""

from pathlib import Path
from typing import Any

import yaml

from qpg_cli.errors import InputError

MAX_BYTES = 2**20
_UNSET = ("", "~", "null")


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"the key {key.value!r} is repeated; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def parse(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{origin} is not YAML text. Save it as UTF-8.") from None


def read_mapping(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of 1 MiB for a config.")
    settings = parse(path.read_bytes(), str(path))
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
