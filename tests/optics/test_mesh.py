import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qpg_cli.optics.mesh import decompose, mesh_matrix


def splitter_by_splitter(angles, modes):
    matrix, remaining = np.eye(modes), iter(angles)
    for layer in range(modes):
        for a in range(layer % 2, modes - 1, 2):
            theta, gate = next(remaining), np.eye(modes)
            gate[a : a + 2, a : a + 2] = [
                [np.cos(theta), -np.sin(theta)],
                [np.sin(theta), np.cos(theta)],
            ]
            matrix = gate @ matrix
    return matrix


@pytest.mark.parametrize("modes", [1, 2, 3, 6, 9])
def test_the_mesh_is_the_product_of_its_splitters(modes):
    angles = np.random.default_rng(modes).uniform(-4, 4, modes * (modes - 1) // 2)
    assert np.allclose(mesh_matrix(angles, modes), splitter_by_splitter(angles, modes), 0, 1e-14)


@given(st.integers(1, 14), st.integers(0, 10**6), st.booleans(), st.sampled_from([0, -np.pi / 2]))
def test_any_orthogonal_matrix_decomposes_within_half_a_turn(modes, seed, permutation, lowest):
    rng = np.random.default_rng(seed)
    matrix = np.linalg.qr(rng.normal(size=(modes, modes)))[0] * rng.choice([-1, 1], modes)
    if permutation:
        matrix = rng.permutation(np.eye(modes))
    angles, signs = decompose(matrix, lowest)
    assert np.allclose(splitter_by_splitter(angles, modes) * signs, matrix, 0, 1e-13)
    assert ((angles >= lowest) & (angles <= lowest + np.pi)).all()
