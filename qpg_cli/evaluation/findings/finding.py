"""One thing that a reader of the scores should know."""

from dataclasses import dataclass

# A finding must be both large enough to matter and too large to be chance.
STANDARD_ERRORS = 4


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
