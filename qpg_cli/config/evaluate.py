"""The `evaluate` section."""

from pydantic import Field

from qpg_cli.config.section import Section


class EvaluateConfig(Section):
    bins: int = Field(default=50, ge=2, le=10_000)
    marginal_fraction: float = Field(default=1, gt=0, le=1)
