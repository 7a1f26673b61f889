"""Users' files as text."""

import logging

from bs4 import UnicodeDammit

from qpg_cli.errors import InputError

# Its warning about damaged text would only repeat our message.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decoded(content: bytes, source: str, encoding: str | None = None) -> str:
    """In `encoding`, else by its byte-order mark, else as UTF-8, else as Windows-1252.

    >>> decoded("é\\x1b".encode(), "a"), decoded("é".encode("cp1252"), "b")
    ('é\\x1b', 'é')
    """
    known = [encoding] if encoding else []
    text = UnicodeDammit(content, known, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{source} is not text, or it is damaged. Save it as UTF-8 text.")
    return text
