"""The `sample` section."""

from pydantic import Field

from qpg_cli.settings import Count, Section, Seed

MAX_SHOTS = 10**10


class SampleConfig(Section):
    shots: Count = Field(default=10_000, ge=1, le=MAX_SHOTS)
    seed: Seed = 0
