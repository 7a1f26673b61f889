import numpy as np
import pytest

from qpg_cli.paper.reproduction import claims
from qpg_cli.paper.reproduction.catalogue import ITEMS, chosen_items
from qpg_cli.paper.reproduction.comparison import claim_row, comparison_table


@pytest.mark.parametrize(
    ("tolerance", "published", "inside", "outside"),
    [
        (claims.within(0.015), 0.245, [0.231, 0.259], [0.229, 0.261]),
        (claims.within_share(0.1), 2.2, [2.0, 2.4], [1.9, 2.5]),
        (claims.at_most(10), 1e-9, [0, 9e-9], [2e-8]),
        (claims.within_factor(2), 100, [51, 199], [49, 201]),
        (claims.AT_LEAST, 10, [10, 11], [9]),
        (claims.SAME_EXPONENT, 0.1, [0.04, 0.3], [0, 0.03, 0.4]),
        (claims.SAME_EXPONENT, 1e-20, [1e-23, 1e-17], [1e-25, 1e-15]),
    ],
)
def test_a_verdict_follows_from_the_tolerance(tolerance, published, inside, outside):
    def holds(value):
        return claims.Claim("", published, value, None, tolerance).holds

    assert all(map(holds, inside))
    assert not any(map(holds, [*outside, None, np.nan]))


def test_an_event_that_never_happened_does_not_reproduce():
    row = claim_row(ITEMS[0], claims.Claim("Steps", 10, None, None, claims.at_most()))
    assert comparison_table("", [row]).rows == [
        ["figure-1", "Steps", 10, "never", None, "no more", "does not reproduce"]
    ]


def test_no_name_or_all_means_every_item():
    assert len(chosen_items([])) == len(chosen_items(["all", "loss"])) == 9 + 3 + 1
