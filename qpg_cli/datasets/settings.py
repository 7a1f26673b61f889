"""The `data` section."""

import re
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from qpg_cli.datasets.dataset import Dataset
from qpg_cli.datasets.date_spellings import readings
from qpg_cli.settings import AnyCase, OneOrMany, Section

Kind = Literal["prices", "returns", "values", "correlation"]


def _day(value: Any) -> Any:
    """Any spelling that can mean only one day. A month alone could mean its first or its last."""
    if not isinstance(value, str):
        return value
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", value.strip())
    text = re.sub(r"[T ]00:00(:00)?Z?$", "", text)
    days = set(readings(text).values())
    if len(days) != 1 or len(re.findall(r"\d+|[^\W\d]{3,}", text)) < 3:
        raise ValueError("Input should be one unmistakable day, best written as YYYY-MM-DD")
    return days.pop()


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("Input should name a text encoding, such as gbk or cp1251") from None
    return name


Day = Annotated[date, BeforeValidator(_day)]


class DataConfig(Section):
    assets: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMany] | None = None
    start: Day | None = None
    end: Day | None = None
    path: Path | None = None
    column: str | None = None
    kind: Annotated[Kind, AnyCase] = "prices"
    sheet: str | None = None
    date_order: Annotated[Literal["day-first", "month-first", "year-first"], AnyCase] | None = None
    decimal: Annotated[Literal["point", "comma"], AnyCase] | None = None
    percent: bool | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    splits: Annotated[Literal["adjust", "keep"], AnyCase] | None = None
    correlation: Annotated[Literal["sample", "shrunk"], AnyCase] | None = None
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
        if self.kind == "correlation" and self.correlation == "shrunk":
            raise ValueError("Shrinking needs the rows behind a matrix. Remove data.correlation.")
        if self.percent and self.kind == "prices":
            raise ValueError("data.percent is for returns. Set data.kind to returns, or remove it.")
        return self

    def covers(self, dates: np.ndarray) -> np.ndarray:
        """Which dates are in the window."""
        days = dates.astype("datetime64[D]")
        start, end = np.datetime64(self.start or date.min), np.datetime64(self.end or date.max)
        return (days >= start) & (days <= end)

    def for_stored_table(self, path: Path, dataset: Dataset) -> "DataConfig":
        """The settings that read back a table which qpg wrote after applying these."""
        has_steps = any(flaw.kind == "kept_split" for flaw in dataset.reading.flaws)
        return DataConfig(
            assets=dataset.assets,
            start=self.start,
            # An end that is still to come would ask more of the table with each passing day.
            end=self.end if self.end and self.end < date.today() else None,
            path=path,
            kind=self.kind,
            decimal="point" if self.decimal else None,
            percent=None if self.percent is None else False,
            splits="keep" if has_steps else None,
            correlation=self.correlation,
            holdout=self.holdout,
        )
