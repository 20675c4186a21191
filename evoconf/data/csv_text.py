"""Text cells that a spreadsheet would run as formulas get a leading apostrophe."""

import re

# Apostrophes already there are counted in, so that `unprotect` undoes `protect` for any text.
_RISKY = re.compile(r"'*[=+\-@\t\r]")


def protect(text: str) -> str:
    return "'" + text if _RISKY.match(text) else text


def unprotect(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
