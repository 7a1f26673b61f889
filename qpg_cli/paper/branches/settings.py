"""Settings of the two branch rules. Each `rule` method is a `RuleMaker`."""

from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from qpg_cli.paper.branches.rules import Rule, fourier_rule, levin_rule
from qpg_cli.settings import Count, OneOrMany, Section

MAX_LIMIT = 1e4


def _symmetric(limits: object) -> object:
    """One number L means [−L, L]."""
    is_one = isinstance(limits, list | tuple) and len(limits) == 1
    return (f"-{limits[0]}", limits[0]) if is_one else limits  # type: ignore[index]


class LevinSettings(Section):
    """The window and limits are Appendix B's. It gives no panels, only "a few thousand nodes"."""

    panels: Count = Field(default=200, ge=1, le=2000)
    nodes: Count = Field(default=16, ge=2, le=32)
    window: float = Field(default=5e-4, ge=0)
    limits: Annotated[tuple[float, float], BeforeValidator(_symmetric), OneOrMany] = (-100, 100)

    @field_validator("limits")
    @classmethod
    def _surround_zero(cls, limits: tuple[float, float]) -> tuple[float, float]:
        if not (
            -MAX_LIMIT <= limits[0] <= -1 / MAX_LIMIT and 1 / MAX_LIMIT <= limits[1] <= MAX_LIMIT
        ):
            raise ValueError(
                f"levin.limits must be [below 0, above 0], each between {1 / MAX_LIMIT:g} and "
                f"{MAX_LIMIT:g} in size; got {list(limits)}."
            )
        return limits

    def rule(self, kappa: float, _levels: int) -> Rule:
        return levin_rule(kappa, self.panels, self.nodes, self.window, self.limits)


class FourierSettings(Section):
    """By default there is a node for each photon number in use, which makes the rule exact."""

    nodes: Count | None = Field(default=None, ge=1, le=10_000)

    def rule(self, kappa: float, levels: int) -> Rule:
        return fourier_rule(kappa, self.nodes or levels)
