"""Generated data with shapes that no normal has. Run it to write the teaching configs' tables."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from qpg_cli.resources import DATA

Shape = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _circle(turns: np.ndarray) -> np.ndarray:
    return np.array([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)])


def _factors(u: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Eight series with a common factor and a common scale. Wide rows are low rows: skew."""
    scale = np.exp(0.4 * z[0])
    return scale * (z[1] * np.linspace(0.5, 1.2, 8)[:, None] + z[2:]) - 0.8 * scale


# From a uniform u and ten standard normals z for each row.
SHAPES: dict[str, Shape] = {
    "ring": lambda u, z: _circle(u) * (1 + 0.2 * z[0]),
    "clusters": lambda u, z: 0.4 * z[:2] + np.where(u < 0.35, [[-1.2], [-0.7]], [[0.8], [0.5]]),
    "banana": lambda u, z: np.array([z[0], z[0] ** 2 / 2 + 0.5 * z[1]]),
    "three clusters": lambda u, z: _circle(np.floor(3 * u) / 3) + 0.35 * z[:2],
    "moons": lambda u, z: np.sign(z[2]) * (_circle(u / 2) - [[0.5], [0.25]]) + 0.2 * z[:2],
    "cross": lambda u, z: z[:2] * np.where(u < 0.5, [[1], [0.25]], [[0.25], [1]]),
    "wave": lambda u, z: np.array([4 * u - 2, np.sin(1.7 * (4 * u - 2)) + 0.35 * z[0]]),
    "shell": lambda u, z: z[:3] / np.linalg.norm(z[:3], axis=0) * (1 + 0.2 * z[3]),
    "wide": _factors,
}
SHIPPED_ROWS = {"ring": 5000, "clusters": 5000, "wide": 3000}


def generated(shape: str, rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    values = SHAPES[shape](rng.random(rows), rng.standard_normal((10, rows)))
    return pd.DataFrame(values.T.round(3), columns=[f"x{i + 1}" for i in range(len(values))])


if __name__ == "__main__":
    for name, count in SHIPPED_ROWS.items():
        generated(name, count).to_csv(DATA / f"generated_{name}.csv", index=False)
