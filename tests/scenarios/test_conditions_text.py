"""What --given reads, and what it refuses."""

import numpy as np
import pytest

from qpg_cli.errors import InputError
from qpg_cli.risk.conditions.parsing import parse
from tests.support.stresses import fitted, market_and_jumps, of_returns, stressed


@pytest.mark.parametrize("sign", ["<", "<=", ">=", "=", "=="])
@pytest.mark.parametrize(
    "name",
    [
        "BTC-USD",
        "^GSPC",
        "EURUSD=X",
        "EUR=",
        "<b>",
        "a>1",
        "two\nlines",
        " x ",
        "portfolio",
        "2*A",
        "A+B",
        "-A",
    ],
)
def test_an_exact_name_wins_over_any_other_reading(name, sign):
    assert parse(f"{name}{sign}-1e-2", ["A", "B", "EUR" + "_", name]) == ({3: 1}, sign[0], -0.01)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("0.5*A+0.5*B", {0: 0.5, 1: 0.5}),
        (" -A + 1e-1 * B ", {0: -1, 1: 0.1}),
        ("A*2+-.5*B+A", {0: 3, 1: -0.5}),
        ("A-B-C", {0: 1, 2: -1}),
        ("2*B-C-B", {2: 2, 1: -1}),
        ("B-Cat", {1: 1, 5: -1}),
        ("7203*2-3*EURUSD=X", {3: 2, 4: -3}),
        ("Portfolio ", None),
    ],
)
def test_sums(text, terms):
    assert parse(f"{text}<1", ["A", "B", "B-C", "7203", "EURUSD=X", "Cat"]).terms == terms


@pytest.fixture(scope="module")
def model():
    return of_returns(market_and_jumps([[1, 1, 0], [1, -0.3, 0.8], [-0.4, 0.2, 1]]))


def test_an_event_has_one_spelling_which_can_be_given_again(model):
    given = ["C*2 - A<=0.1", "portfolio<0", "B<0", "B>-0.03", "B < -0.01", "A==0", "A<1"]
    stress = stressed(model, *given, shots=5)
    spelt = ["A=0.0", "B>-0.03", "B<-0.01", "-1.0*A+2.0*C<0.1", "portfolio<0.0"]
    assert stress.summary.given == spelt
    assert np.array_equal(stressed(model, *spelt, shots=5).rows, stress.rows)


@pytest.mark.parametrize(
    ("given", "units", "words"),
    [
        (["A<-0.01", "A>0.01"], "data", "contradicts"),
        (["A=-0.01", "A=0.01"], "data", "contradicts"),
        (["A=-0.01", "A>0"], "data", "contradicts"),
        (["A<-0.01", "-A<0"], "data", "contradicts"),
        (["A>0", "B>0", "A+B<0"], "standard", "contradicts"),
        (["A>0", "B>0", "C=0", "portfolio<-0.01"], "data", "contradicts"),
        (["A=0", "B=0", "A+B=0.01"], "simple", "contradicts"),
        (["A>0", "B>0", "portfolio<-0.4"], "data", "contradicts"),
        (["A+B+C>0", "portfolio<-0.01"], "data", "cannot reach"),
        (["A<-1"], "simple", "cannot happen"),
        (["portfolio<-3"], "standard", "whatever --units says"),
        (["A<-50"], "data", "cannot reach"),
        (["A=1e300"], "data", "cannot reach"),
        (["portfolio>1e300"], "data", "cannot reach"),
        (["A>1e300", "A+B<-1e300"], "raw", "cannot reach"),
        (["a<0"], "data", "Did you mean 'A'"),
        (["0.5*A+0.5*b<0"], "data", "Did you mean 'B'"),
        (["portfolo<0"], "data", "Did you mean 'portfolio'"),
        (["(A+B)/2<0"], "data", "A sum is written as"),
        (["A-A<0"], "data", "other than 0"),
        (["1e999*A<0"], "data", "above 1e15"),
        (["A"], "data", "<, > or ="),
        (["A<-5%"], "data", "plain number"),
        (["A<nan"], "data", "plain number"),
        (["-1<A<0"], "data", "its own --given"),
        (["A=0, B=0"], "data", "its own --given"),
        ([{"A": 0}], "data", "are text"),
    ],
)
def test_one_clear_refusal(model, given, units, words):
    with pytest.raises(InputError, match=words):
        stressed(model, *given, units=units)


@pytest.mark.parametrize(
    ("given", "probability"),
    [(["A>-2"], 1), (["A<1e300", "portfolio>-5"], 1), (["A<0", "2*A<1"], 0.5)],
)
def test_conditions_that_ask_for_nothing(given, probability):
    model = fitted(2, ansatz="pairs")
    stress = stressed(model, *(text.replace("A", "X1") for text in given), units="simple")
    assert stress.chance.probability == pytest.approx(probability, abs=0.03)
    assert stress.rows[:, 1].std() > 0.5 * model.scale[1] * model.raw_deviation[1]


def test_with_every_asset_fixed_the_density_is_the_models(model):
    row = [-0.1, -0.05, 0.02]
    stress = stressed(model, "A=-0.1", "B=-0.05", "C=0.02", "portfolio<0", shots=10)
    assert (stress.rows == row).all()
    exact = np.exp(model.log_density(row)[0])
    assert stress.chance.density == pytest.approx(exact, 4 * stress.chance.relative_error)
