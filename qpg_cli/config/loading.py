"""From a CONFIG argument and `--set` options to validated settings."""

import os
import unicodedata
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml

from qpg_cli.config.schema import Config
from qpg_cli.config.validation import validated
from qpg_cli.config.yaml_text import MAX_DEPTH, parse, read_mapping, without_unset
from qpg_cli.errors import InputError, did_you_mean
from qpg_cli.files.names import CONFIG_FILE, RECORD_FILE, name_from_file
from qpg_cli.resources import builtin_configs

_DUMPER = yaml.CSafeDumper if yaml.__with_libyaml__ else yaml.SafeDumper


def load_config(source: str | Path, overrides: Sequence[str] = ()) -> Config:
    """Read a YAML file, a built-in config by name, or a data file or folder with default settings.

    >>> load_config("smoke", ["sample.shots=1e3"]).sample.shots
    1000
    """
    return validated(Config, with_overrides(raw_settings(source), overrides))


def locate(source: str | Path) -> Path:
    """The file or folder that a CONFIG argument means."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"CONFIG must be a path or a built-in name; got a {type(source).__name__}. For a table "
            "in memory, use qpg_cli.PhotonicGenerator().fit(table)."
        )
    path, builtins = Path(source).expanduser(), builtin_configs()
    # A folder that happens to be called "demo" does not hide the built-in; "./demo" means it.
    if str(source) in builtins and not path.is_file():
        return builtins[str(source)]
    if not str(source) or not path.exists():
        raise InputError(
            f"{str(source)!r} is not a file, a folder or a built-in config."
            + (did_you_mean(str(source), builtins) or f" Built-in: {', '.join(builtins)}.")
        )
    return path


def raw_settings(source: str | Path) -> dict[str, Any]:
    """The settings as text, with a name, and `data.path` made independent of the file."""
    path = locate(source)
    if (path / RECORD_FILE).is_file() and (path / CONFIG_FILE).is_file():
        path = path / CONFIG_FILE
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {"name": name_from_file(path), "data": {"path": str(path)}}
    settings = read_mapping(path)
    settings["name"] = settings.get("name") or name_from_file(path)
    if isinstance(settings["name"], str):  # macOS stores accents apart from their letters
        settings["name"] = unicodedata.normalize("NFC", settings["name"])
    sweep = settings.get("sweep")
    _anchor(settings.get("data"), "path", path.parent)
    _anchor(sweep.get("grid") if isinstance(sweep, dict) else None, "data.path", path.parent)
    return settings


def _anchor(section: Any, key: str, folder: Path) -> None:
    """Make the path, or the list of paths, under `key` start from `folder`."""

    def anchored(value: Any) -> Any:
        return str(folder / os.path.expanduser(value)) if isinstance(value, str) else value  # noqa: PTH111

    if isinstance(section, dict) and key in without_unset(section):
        value = section[key]
        section[key] = list(map(anchored, value)) if isinstance(value, list) else anchored(value)


def split_override(override: str) -> tuple[str, Any]:
    """The key and value of one `--set`. Lists and sections are YAML; anything else is as typed."""
    key, equals, text = (part.strip() for part in override.partition("="))
    if not equals or not all(key.split(".")) or key.count(".") > MAX_DEPTH:
        raise InputError(
            f"--set takes key.path=value, as in sample.shots=1000; got {override!r:.80}."
        )
    if text.startswith(("[", "{", "'", '"')):
        return key, parse(text, f"--set {key}")
    return key, str(Path(text).expanduser()) if key == "data.path" and "~/" in text else text


def with_overrides(settings: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    return with_values(settings, [split_override(override) for override in overrides])


def with_values(settings: dict[str, Any], values: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """A copy of the settings with each dotted key replaced."""
    settings = deepcopy(settings)
    for key, value in values:
        # The keys of a sweep's grid are dotted themselves.
        *sections, leaf = key.split(".", 2 if key.startswith("sweep.grid.") else -1)
        section = settings
        for name in sections:
            if not isinstance(section.get(name), dict):
                section[name] = {}
            section = section[name]
        section[leaf] = value
    return settings


def to_yaml(settings: dict[str, Any]) -> str:
    return yaml.dump(
        settings, None, _DUMPER, sort_keys=False, default_flow_style=None, allow_unicode=True
    )
