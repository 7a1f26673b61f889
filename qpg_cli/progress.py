"""Progress of long work. Library code announces it; only the command line shows it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]
T = TypeVar("T")

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    """Send the tasks that start inside this block to `display`; None hides them."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def task(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A piece of work. The block receives a function to call with each amount done."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda _: None)


def track(items: Sequence[T], description: str) -> Iterable[T]:
    """The items, counted as a task."""
    with task(description, len(items)) as advance:
        for item in items:
            yield item
            advance(1)
