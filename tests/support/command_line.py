"""Run qpg in this process, as a shell would."""

import json
from dataclasses import dataclass

from typer.testing import CliRunner

from qpg_cli.cli.app import app


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout, parse_constant=_not_json)

    def refused(self, *words):
        """Exit status 2, and one line that holds every one of the words."""
        assert self.status == 2, self.stdout + self.stderr
        assert len(self.stderr.strip().splitlines()) == 1, self.stderr
        for word in words:
            assert word in self.stderr, self.stderr
        return True


def _not_json(constant):
    raise AssertionError(f"{constant} is not JSON")


def run_qpg(*arguments, settings=()):
    """Each of `settings` becomes a --set. A traceback fails the test."""
    words = [*map(str, arguments), *(word for setting in settings for word in ("--set", setting))]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    return Result(result.exit_code, result.stdout, result.stderr)
