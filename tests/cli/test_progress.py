import threading

import pytest
import typer

from qpg_cli import progress
from qpg_cli.cli.output import perform
from qpg_cli.errors import InputError


def test_an_error_ends_the_display_even_if_a_task_is_left_open():
    steps = iter(progress.track([1, 2], "Working"))

    def work():
        next(steps)
        raise InputError("No.")

    before = set(threading.enumerate())
    with pytest.raises(typer.Exit):
        perform(work, as_json=False)
    assert set(threading.enumerate()) <= before
