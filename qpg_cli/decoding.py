"""Users' files as text."""

import charset_normalizer

from qpg_cli.errors import InputError

# What editors and spreadsheets save. Left open, the choice goes wrong on text with few letters.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decoded(content: bytes, source: str) -> str:
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=100).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{source} is not text, or it is damaged. Save it as UTF-8 text.")
    return str(match)
