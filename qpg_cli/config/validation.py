"""Turn raw settings into a schema's values, or into one message about the first fault."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from qpg_cli.config.yaml_text import without_unset
from qpg_cli.errors import InputError, did_you_mean

Schema = TypeVar("Schema", bound=BaseModel)


def validated(schema: type[Schema], settings: dict[str, Any]) -> Schema:
    try:
        return schema.model_validate(without_unset(settings))
    except ValidationError as error:
        raise InputError(_message(schema, error.errors()[0])) from None


def known_keys(schema: type[BaseModel], prefix: str = "") -> Iterator[str]:
    """Every dotted key of the schema, sections included."""
    for name, field in schema.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from known_keys(kind, f"{prefix}{name}.")


def unknown_key(schema: type[BaseModel], key: str) -> str:
    """The message for a key that the schema lacks."""
    known = list(known_keys(schema))
    section, _, leaf = key.rpartition(".")
    siblings = [other for other in known if other.rpartition(".")[0] == section]
    misplaced = [other for other in known if other.rpartition(".")[2] == leaf]
    hint = f" Did you mean {misplaced[0]!r}?" if misplaced else did_you_mean(key, siblings or known)
    return f"Unknown config key {key!r}.{hint or ' Known keys: ' + ', '.join(siblings) + '.'}"


def _message(schema: type[BaseModel], fault: Any) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    rule = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        return unknown_key(schema, key)
    if fault["type"] == "value_error" and rule.endswith("."):  # our own, already a sentence
        return str(rule)
    if fault["type"] == "model_type":
        rule = "Input should be a section of 'key: value' settings"
    elif fault["type"].startswith("date"):
        rule = "Input should be a date written as YYYY-MM-DD"
    elif key.split(".")[-2:-1] == ["bounds"] and fault["type"] != "float_parsing":
        rule = "Input should be [lowest, highest]"
    rule = rule.removeprefix("Input ").split(", unable to")[0].replace("tuple", "list")
    return f"Config key {key}: {rule[0].lower()}{rule[1:]}; got {fault['input']!r:.80}."
