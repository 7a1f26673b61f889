"""What all config sections share. Scalars arrive as text; the schema gives them their types."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _folded(value: Any) -> Any:
    return value.strip().lower().replace("_", "-") if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    return value if isinstance(value, list | tuple | dict) else [value]


def _whole(value: Any) -> Any:
    """Counts may be written as 1e6."""
    return float(value) if isinstance(value, str) and "e" in value.lower()[1:-1] else value


AnyCase = BeforeValidator(_folded)
OneOrMany = BeforeValidator(_listed)
Count = Annotated[int, BeforeValidator(_whole)]
Seed = Annotated[int, Field(ge=0)]
