"""The `sweep` section."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field, field_validator

from qpg_cli.settings import Count, OneOrMany, Section


class Windows(Section):
    """All three count observations: returns, where the data are prices."""

    length: Count = Field(ge=3)
    step: Count = Field(default=1, ge=1)
    horizon: Count = Field(default=0, ge=0)


class SweepConfig(Section):
    """The grid's values stay as written. Each is checked with the cell that it belongs to."""

    grid: dict[str, Annotated[tuple[Any, ...], OneOrMany]] = Field(default_factory=dict)
    windows: Windows | None = None
    marginals: bool | None = None

    @field_validator("grid", mode="before")
    @classmethod
    def _has_dotted_keys(cls, grid: Any) -> dict[str, Any]:
        if not isinstance(grid, dict):
            raise ValueError(
                "sweep.grid must give values for config keys, as in {circuit.kappa: [0, 0.1]}."
            )
        dotted: dict[str, Any] = {}
        for key, values in flattened(grid):
            if key in dotted:
                raise ValueError(f"sweep.grid has the key {key} twice. Keep one.")
            if key == "data.path" and key not in grid:  # only that spelling starts from the file
                raise ValueError("In sweep.grid, write data.path as one dotted key.")
            dotted[key] = values
        return dotted

    @property
    def compares_marginals(self) -> bool:
        """Sampling costs more than fitting a window, so windows do without it unless asked."""
        if self.marginals is not None:
            return self.marginals
        return not self.windows or any(key.startswith(("sample", "evaluate")) for key in self.grid)


def flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """
    >>> dict(flattened({"circuit": {"bounds": {"squeezing": [0, 1]}}, "name": "a"}))
    {'circuit.bounds.squeezing': [0, 1], 'name': 'a'}
    """
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
