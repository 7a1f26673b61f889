from dataclasses import replace

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from qpg_cli.families.driven import circuit as driven_circuit
from qpg_cli.model import Model
from qpg_cli.optics.circuit import NoExactForm
from qpg_cli.optics.source_density import KerrSource
from tests.support.circuits import driven, fock_tensor, gaussian_covariance, random_circuit


def with_ancillas(modes, squeezing, kappa, *ancillas, stretch=0.0):
    """Each ancilla is its squeezing and its χ on each mode."""
    circuit = random_circuit("tails", modes, squeezing=squeezing, kappa=kappa)
    return driven(circuit, ancillas, stretch * np.linspace(1, -1, modes), circuit.angles[::-1] / 2)


def like_a_market():
    ancillas = (0.9, [0.03, 0.005]), (0.8, [0.01, 0.03]), (0.15, [0.3, 0.1])
    circuit = with_ancillas(2, 1.5, 0.001, *ancillas, stretch=0.3)
    return replace(
        circuit,
        sources=replace(circuit.sources, squeezing=np.full(2, 1.5), phases=np.array([0.04, 0.06])),
    )


def piquasso_density(circuit, points, cutoff):
    """Project the two measured modes on positions, and sum over the rest."""
    tensor = fock_tensor(circuit, cutoff)
    n = np.arange(len(tensor))
    norm = np.sqrt(np.sqrt(2 * np.pi) * special.factorial(n))
    first, second = (
        special.eval_hermitenorm(n, x) * np.exp(-(x**2) / 4) / norm for x in points.T[..., None]
    )
    flat = tensor.reshape(len(n), len(n), -1)
    waves = np.einsum("pa,pb,abk->pk", first, second, flat, optimize=True)
    return (np.abs(waves) ** 2).sum(axis=1)


def precise_log_density(is_pair, squeezing, angle, phase, point, terms, digits):
    """The plain Fock sum, with enough digits to survive its cancellation."""
    with mpmath.workdps(digits):
        hermite = []
        for y in map(mpmath.mpf, point):
            hermite.append([1, y])
            for n in range(1, terms * (2 - is_pair)):
                hermite[-1].append(y * hermite[-1][n] - n * hermite[-1][n - 1])
        total, weight = 0, 1
        step = mpmath.tanh(squeezing) * mpmath.expj(mpmath.mpf(phase) + angle)
        shear = mpmath.expj(2 * angle)
        for m in range(terms):
            total += weight * (hermite[0][m] * hermite[1][m] if is_pair else hermite[0][2 * m])
            weight *= step / (m + 1) / (1 if is_pair else -2)
            step *= shear
        vacuum = stats.norm.logpdf(point).sum() - len(point) * np.log(np.cosh(squeezing))
        return float(2 * mpmath.log(abs(total))) + vacuum


@pytest.mark.parametrize(
    "circuit",
    [
        with_ancillas(2, 0.35, 0.2, (0.3, [0.4, 0.9]), stretch=0.1),
        random_circuit("pairs", 2, squeezing=0.5, kappa=0.3),
        random_circuit("single", 2, squeezing=0.5, kappa=0.1),
    ],
    ids=["tails", "pairs", "single"],
)
def test_the_density_is_piquassos(circuit):
    points = np.random.default_rng(0).normal(size=(200, 2)) * 1.5
    expected = piquasso_density(circuit, points, 27 if circuit.ansatz == "tails" else 45)
    assert np.abs(np.exp(circuit.log_density(points)) - expected).max() < 1e-6
    normal = stats.multivariate_normal(cov=circuit.covariance()).pdf(points)
    assert np.abs(normal - expected).max() > 1e-3


def test_a_lossy_gaussian_circuit_has_piquassos_normal_in_data_units():
    circuit = random_circuit("pairs", 3, transmission=0.7)
    scale, shift = np.array([0.01, 2, 30]), np.array([1, -2, 0.0])
    model = Model(("A", "B", "C"), "values", circuit, scale, shift)
    rows = shift + scale * np.array([[0.3, -1, 2], [1000, 0, 0]])
    normal = stats.multivariate_normal(shift, gaussian_covariance(circuit) * np.outer(scale, scale))
    assert model.log_density(rows) == pytest.approx(normal.logpdf(rows), rel=1e-8)


def test_kerr_gates_under_loss_have_no_exact_form():
    with pytest.raises(NoExactForm, match="Loss after Kerr"):
        random_circuit("pairs", 2, kappa=0.1, transmission=0.9).log_density(np.zeros((1, 2)))


def test_the_density_integrates_to_one_and_the_samples_follow_it():
    circuit = like_a_market()
    # Gauss-Legendre nodes in 8 × 8 cells, which widen away from the centre.
    edges = np.linspace(-1, 1, 9) * np.arcsinh(20 / 0.4)
    nodes, weights = np.polynomial.legendre.leggauss(8)
    half = (edges[1] - edges[0]) / 2
    stretched = (edges[:-1, None] + half * (1 + nodes)).ravel()
    axis, widths = 0.4 * np.sinh(stretched), 0.4 * np.cosh(stretched) * half * np.tile(weights, 8)
    inside = np.stack(np.meshgrid(axis, axis, indexing="ij"), -1).reshape(-1, 2)
    points = inside @ circuit.linear_map.matrix.T
    mass = np.exp(circuit.log_density(points))
    mass *= np.outer(widths, widths).ravel() * abs(np.linalg.det(circuit.linear_map.matrix))
    assert mass.sum() == pytest.approx(1, abs=1e-5)
    assert (points.T * mass) @ points == pytest.approx(circuit.covariance(), abs=1e-3)

    samples = circuit.sampler().draw(2_000_000, np.random.default_rng(0))
    positions = np.linalg.solve(circuit.linear_map.matrix, samples.T)
    counts = np.histogram2d(*positions, bins=0.4 * np.sinh(edges))[0]
    expected = mass.reshape(8, 8, 8, 8).sum(axis=(1, 3)) * len(samples)
    is_rare = expected < 10  # χ² does not hold for these cells one by one
    counts, expected = (np.append(x[~is_rare], x[is_rare].sum()) for x in (counts, expected))
    assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts) - 1) > 0.001


def test_driven_shots_come_in_no_order_and_blocks_are_the_same_rows(monkeypatch):
    monkeypatch.setattr(driven_circuit, "LARGE_BLOCK_VALUES", 40_000)
    circuit = replace(like_a_market(), transmission=np.array([0.9, 0.6]))
    samples = circuit.sampler().draw(50_000, np.random.default_rng(0))
    blocks = list(circuit.sampler().blocks(50_000, np.random.default_rng(0)))
    assert len(blocks) == 3
    assert np.array_equal(np.concatenate(blocks), samples)
    sizes = np.abs(samples).sum(axis=1)
    assert abs(stats.spearmanr(sizes[1:], sizes[:-1]).statistic) < 0.015
    assert np.cov(samples.T) == pytest.approx(circuit.covariance(), abs=0.03)


@pytest.mark.parametrize(
    ("is_pair", "squeezing", "angle", "phase", "point", "terms"),
    [
        (False, 1.5, 0.004, 0.1, [35.0], 1500),
        (False, 1.5, 0.0002, 0.1, [-40.0], 3500),
        (False, 1.0, 0.003, -0.4, [50.0], 1500),
        (False, 0.6, np.pi / 2 + 1e-4, 0.3, [40.0], 1200),
        (False, 2.0, 0.01, 1.0, [76.0], 4000),
        (True, 1.0, 2e-5, 0.2, [9.0, -8.0], 1800),
        (True, 1.0, -0.002, 2.8, [30.0, 30.0], 1800),
        (True, 0.5, 0.6, 1.0, [60.0, 0.0], 1400),
    ],
)
def test_far_tails_are_those_of_a_sum_with_400_digits(
    is_pair, squeezing, angle, phase, point, terms
):
    found = KerrSource(is_pair, squeezing, angle).log_density(np.c_[point], np.array([phase]))
    expected = precise_log_density(is_pair, squeezing, angle, phase, point, terms, 400)
    assert expected < -40
    assert found[0, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("ansatz", ["pairs", "single"])
@pytest.mark.parametrize("distance", [5, 12])
def test_gates_that_do_nothing_leave_a_normals_far_tail(ansatz, distance):
    """exp(iπn²) is 1 on a pair, and on the even photon numbers of a single mode."""
    circuit = random_circuit(ansatz, 3, kappa=np.pi)
    points = distance * np.random.default_rng(0).normal(size=(3, 3))
    expected = stats.multivariate_normal(cov=circuit.covariance()).logpdf(points)
    assert circuit.log_density(points) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("distance", [3, 10])
def test_an_outlier_gets_the_whole_thermal_sum(distance):
    """Without Kerr gates the circuit is a mixture of normals, one for each pair of levels."""
    chi = np.array([[0.004, 0.001], [0.0005, 0.003]])
    circuit = with_ancillas(2, 1.5, 0.0, (0.9, chi[0]), (0.7, chi[1]), stretch=0.4)
    point = distance * np.sqrt(circuit.covariance().diagonal()) * [1, -0.3]
    levels = np.indices((900, 900)).reshape(2, -1).T
    r, turned = circuit.sources.squeezing, 2 * (circuit.sources.phases + levels @ chi)
    widths = np.sqrt(np.cosh(2 * r) - np.sinh(2 * r) * np.cos(turned))
    joint = stats.norm.logpdf(np.linalg.solve(circuit.linear_map.matrix, point), scale=widths).sum(
        axis=1
    )
    joint += stats.geom.logpmf(levels + 1, 1 / np.cosh([0.9, 0.7]) ** 2).sum(axis=1)
    expected = special.logsumexp(joint) + circuit.linear_map.settings.squeezing.sum()
    assert circuit.log_density(point[None])[0] == pytest.approx(expected, abs=1e-4)


def test_the_tail_keeps_falling_and_never_outruns_the_widest_quadrature():
    circuit = like_a_market()
    positions = np.array([10, 25, 50, 200, 1000, 1e5, 1e12])
    logs = circuit.log_density(np.outer(positions, circuit.linear_map.matrix[:, 0]))
    assert (np.diff(logs) < 0).all()
    assert (logs < -(positions**2) / 2 / np.exp(3)).all()
    assert logs[4:] == pytest.approx(-(positions[4:] ** 2) / 2 / np.exp(3), rel=0.01)


def test_an_ancilla_in_the_vacuum_changes_nothing():
    bare = random_circuit("single", 1, kappa=0.01)
    idle, points = driven(bare, [(0.0, [1.0])]), np.c_[[0.5, 40]]
    assert idle.log_density(points) == pytest.approx(bare.log_density(points))


def test_a_far_point_has_its_own_density_at_each_phase():
    phases = np.array([-0.9, -0.5, -0.1])
    found = KerrSource(False, 1.0, 0.003).log_density(np.array([[30.0]]), phases + np.pi)
    expected = [precise_log_density(False, 1.0, 0.003, np.pi + p, [30.0], 600, 120) for p in phases]
    assert max(expected) < -40 and np.ptp(expected) > 1
    assert found[:, 0] == pytest.approx(expected, abs=1e-2)
