"""The `data` section."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from qpg_cli.config.section import AnyCase, OneOrMany, Section

Kind = Literal["prices", "returns", "values", "correlation"]


class DataConfig(Section):
    assets: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] | None = None
    start: date | None = None
    end: date | None = None
    path: Path | None = None
    column: str | None = None
    kind: Annotated[Kind, AnyCase] = "prices"
    holdout: float = Field(default=0, ge=0, lt=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.assets == ():
            raise ValueError("data.assets is empty. Name the assets, or remove the key.")
        for asset, count in Counter(self.assets or ()).items():
            if count > 1:
                raise ValueError(f"data.assets names {asset!r} {count} times. Keep one.")
        if self.start and self.end and self.start >= self.end:
            raise ValueError(f"data.start ({self.start}) must be before data.end ({self.end}).")
        if self.kind == "correlation" and (self.holdout or self.start or self.end):
            raise ValueError(
                "A correlation matrix has no rows to choose from. "
                "Remove data.start, data.end and data.holdout."
            )
        return self

    def for_stored_table(self, path: Path, assets: tuple[str, ...]) -> "DataConfig":
        """The settings that read back a table which qpg wrote after applying these."""
        return DataConfig(
            assets=assets,
            start=self.start,
            end=self.end,
            path=path,
            kind=self.kind,
            holdout=self.holdout,
        )
