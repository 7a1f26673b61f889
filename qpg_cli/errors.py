"""The errors that users see as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class QpgError(Exception):
    """A failure that is not the input's fault. The command line exits with status 1."""

    exit_status = 1


class InputError(QpgError):
    """Bad input. The message names the cause and the fix; the command line exits with status 2."""

    exit_status = 2


def is_interrupt(error: BaseException) -> bool:
    """A Ctrl-C that lands inside pydantic or a thread's lock comes out as their own error."""
    causes = (error, error.__cause__, error.__context__)
    return any(isinstance(cause, KeyboardInterrupt) for cause in causes)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, or nothing when none is near.

    >>> did_you_mean("kapa", ["kappa", "modes"])
    " Did you mean 'kappa'?"
    """
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
