"""Real price files where QPG_SHARED_DIR has them, and generated ones always."""

import os
from pathlib import Path

from tests.support.markets import price_table

_SHARED = os.environ.get("QPG_SHARED_DIR") and Path(os.environ["QPG_SHARED_DIR"]).resolve()


def real(file: str) -> list[Path]:
    return [_SHARED / "data" / file] if _SHARED else []


def generated(assets: int, rows: int) -> Path:
    """A heavy-tailed factor market, written to the working directory."""
    path = Path(f"generated-{assets}x{rows}.csv")
    if not path.exists():
        names = [f"S{number}" for number in range(assets)]
        price_table(rows, names, seed=assets + rows, tail=5).to_csv(path, float_format="%.9g")
    return path


def real_or_generated(file: str, assets: int, rows: int) -> Path:
    return next(iter(real(file)), None) or generated(assets, rows)
