"""Matches the globs that agents send, such as a session's rules and a report's filter."""

import re
from fnmatch import translate
from functools import lru_cache


def matches_glob(text: str, glob: str) -> bool:
    """Works as `fnmatchcase`, whose own cache would keep 32,768 globs that each came once."""
    return _compile(glob).match(text) is not None


@lru_cache(maxsize=1024)
def _compile(glob: str) -> re.Pattern[str]:
    return re.compile(translate(glob))
