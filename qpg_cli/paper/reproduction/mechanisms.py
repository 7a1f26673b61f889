"""What needs no data: Figures 1, 2, 6 and 7, Table I and the loss example."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from qpg_cli.optics import DB_PER_UNIT_SQUEEZING
from qpg_cli.optics.gates import gate_list
from qpg_cli.optics.mesh import mesh_matrix
from qpg_cli.optics.squeezed import SqueezedCircuit
from qpg_cli.paper.kerr_check.accuracy import probe_circuit
from qpg_cli.paper.kerr_check.checks import scan_rule
from qpg_cli.paper.kerr_check.config import KerrCheckConfig
from qpg_cli.paper.kerr_check.figures import phase_error_figure
from qpg_cli.paper.kerr_check.sections import photon_rows
from qpg_cli.paper.reproduction import figures
from qpg_cli.paper.reproduction.claims import (
    AT_LEAST,
    EQUAL,
    Claim,
    Exhibit,
    setup,
    within,
    within_factor,
    within_share,
)
from qpg_cli.paper.reproduction.experiments import paper_config
from qpg_cli.reporting.circuit_diagram import circuit_figure
from qpg_cli.reporting.content import Table

_ROUNDING = within(1e-9)
_TRANSMISSIONS = (1.0, 0.7, 0.5, 0.3)


def _unmixed(squeezing: float, modes: int = 2, kappa: float = 0.0) -> SqueezedCircuit:
    circuit = probe_circuit(modes, squeezing, kappa)
    return replace(circuit, angles=0 * circuit.angles)


def _pair_correlation(squeezing: float, phase: float = 0.0, transmission: float = 1.0) -> float:
    pair = replace(
        _unmixed(squeezing), phases=np.array([phase, 0]), transmission=np.full(2, transmission)
    )
    return float(pair.correlation()[0, 1])


def _parameters(circuit: SqueezedCircuit) -> int:
    return len(circuit.phases) + len(circuit.squeezing) + len(circuit.angles)


def ansatz() -> Exhibit:
    five, twenty = probe_circuit(5, 0.35, 1e-5), probe_circuit(20, 0.7, 0)
    return Exhibit(
        circuit_figure(five, paper_config("five").data.assets or ()),
        ("layer", "gate", "modes", "value"),
        [
            (gate.layer, gate.kind, " ".join(map(str, gate.modes)), gate.value)
            for gate in gate_list(five)
        ],
        [
            setup("Five modes: beam splitters", 10, len(five.angles), EQUAL),
            setup("Five modes: parameters", 18, _parameters(five), EQUAL),
            setup("Twenty modes: beam splitters", 190, len(twenty.angles), EQUAL),
            setup("Twenty modes: parameters", 220, _parameters(twenty), EQUAL),
        ],
        "The five-mode circuit, with the values of the fixed start.",
    )


def squeezing_sweep() -> Exhibit:
    rows = [
        (r, 2 * float(_unmixed(r).covariance()[0, 1]), _pair_correlation(r))
        for r in np.linspace(0, 2, 101).tolist()
    ]
    return Exhibit(
        figures.squeezing_figure(*np.array(rows).T),
        ("r", "covariance_sigma", "correlation"),
        rows,
        [
            setup("Σ₁₂ at r = 2, as 2 sinh 2r", 2 * float(np.sinh(4)), rows[-1][1], _ROUNDING),
            setup("Correlation at r = 0.8", 0.9, _pair_correlation(0.8), AT_LEAST),
        ],
        "A squeezed pair. The paper's Σ is twice the covariance of the homodyne samples.",
    )


def phase_sweep() -> Exhibit:
    phases = np.linspace(0, 2 * np.pi, 121)
    correlations = np.array([_pair_correlation(1, phase) for phase in phases])
    kept = correlations / correlations[0]
    return Exhibit(
        figures.phase_figure(phases, correlations),
        ("phase", "correlation"),
        np.c_[phases, correlations].tolist(),
        [
            setup("Factor on the correlation at φ = π/2", 0, kept[30], _ROUNDING),
            setup("Factor on the correlation at φ = π", -1, kept[60], _ROUNDING),
            setup("Largest gap from cos φ", 0, np.abs(kept - np.cos(phases)).max(), _ROUNDING),
        ],
        "A pair squeezed by r = 1, with one mode rotated. The paper does not state its r.",
    )


def gate_rules() -> Exhibit:
    steps = np.diff([_pair_correlation(r) for r in np.linspace(0, 2, 101)])
    alone = float(np.abs(_unmixed(1, modes=3).correlation()[2, :2]).max())
    flipped = _pair_correlation(1, np.pi) / _pair_correlation(1)
    crossing = float(mesh_matrix(np.array([np.pi / 4]), 2)[1, 0] ** 2)
    with_kerr, without = (probe_circuit(5, 0.35, kappa).correlation() for kappa in (1e-5, 0))
    rules = [
        ("Two-mode squeezer", "S₂(r)", "Correlates a pair by tanh 2r, which rises towards 1."),
        ("Single-mode squeezer", "S(r)", "Rescales one mode, and correlates nothing by itself."),
        ("Phase rotation", "R(φ)", "Multiplies a pair's correlation by cos φ."),
        ("Beam splitter", "B(θ)", "Shares correlations between modes; θ = π/4 is even."),
        ("Kerr gate", "K(κ)", "Reshapes the outputs; a small κ barely moves correlations."),
    ]
    table = Table("", ("Operation", "Symbol", "Effect on the measured correlations"), rules)
    return Exhibit(
        figures.table_figure(table),
        table.columns,
        rules,
        [
            setup("S₂: share of r in [0, 2] where C rises", 1, (steps > 0).mean(), EQUAL),
            setup("S: correlation before the mesh", 0, alone, _ROUNDING),
            setup("R: factor at φ = π", -1, flipped, _ROUNDING),
            setup("B: power that crosses at θ = π/4", 0.5, crossing, _ROUNDING),
            setup("K: change in C at κ = 1e-5", 0, np.abs(with_kerr - without).max(), within(1e-3)),
        ],
        "Each rule is checked on the simulated circuit.",
    )


def kerr_errors() -> Exhibit:
    config = KerrCheckConfig()
    rules = {name: scan_rule(config, name) for name in ("levin", "fourier")}
    levin, fourier = ({case["kappa"]: case for case in rule["cases"]} for rule in rules.values())

    def found(kappa: float, key: str) -> tuple[float, float]:
        return levin[kappa][key], fourier[kappa][key]

    raw, normalised, tenth = "phase_error_raw", "phase_error_normalised", within_share(0.1)
    return Exhibit(
        phase_error_figure(rules),
        *photon_rows(rules),
        [
            Claim("Largest error at κ = 0.1, n ≤ 8", 1.3e-3, *found(0.1, raw), tenth),
            Claim("Largest error at κ = 0.6, n ≤ 8", 6e-2, *found(0.6, raw), tenth),
            Claim("Normalised error at κ = 1e-5", 3e-7, *found(1e-5, normalised), tenth),
            Claim("Global factor at κ = 1e-5", 2.2, *found(1e-5, "global_factor"), tenth),
            Claim(
                "Branches, 'a few thousand'",
                3000,
                *found(0.1, "branches"),
                within_factor(2),
                is_setup=True,
            ),
        ],
        "Panel (a) is the paper's figure. Our best is the Fourier rule, exact but for rounding. "
        "The paper does not say "
        "how it placed its nodes, and the errors at κ = 1e-5 depend on that.",
    )


def loss() -> Exhibit:
    decibels = np.linspace(0, 20, 101)
    curves = {
        eta: np.array([_pair_correlation(db / DB_PER_UNIT_SQUEEZING, 0, eta) for db in decibels])
        for eta in _TRANSMISSIONS
    }
    lossless, lossy = _pair_correlation(1), _pair_correlation(1, transmission=0.5)
    needed = brentq(lambda r: _pair_correlation(r, transmission=0.5) - 0.96, 0, 5)
    marks = [(1, lossless), (1, lossy), (needed, 0.96)]
    unit_db, needed_db = _unmixed(1).squeezing_db, needed * DB_PER_UNIT_SQUEEZING
    return Exhibit(
        figures.loss_figure(decibels, curves, [(r * DB_PER_UNIT_SQUEEZING, c) for r, c in marks]),
        ("squeezing_db", *(f"correlation_at_transmission_{eta:g}" for eta in curves)),
        np.column_stack([decibels, *curves.values()]).tolist(),
        [
            Claim("Squeezing of r = 1, in dB", 8.7, unit_db, unit_db, within(0.05)),
            Claim("Correlation at r = 1", 0.96, lossless, lossless, within(0.005)),
            Claim("Correlation at r = 1, η = 0.5", 0.76, lossy, lossy, within(0.005)),
            Claim("Squeezing for 0.96 at η = 0.5, in dB", 17, needed_db, needed_db, within(0.5)),
        ],
        "A squeezed pair behind transmission η. The marks are the Discussion's three numbers.",
        {"lossless_correlation": lossless, "lossy_correlation": lossy, "recovery_db": needed_db},
    )
