"""Just enough of a schema language to say what Slack accepts, and where a value goes wrong."""

from collections.abc import Callable, Mapping
from typing import Any

# Takes a value and its JSON pointer, and raises `Mismatch` unless the value fits.
Rule = Callable[[Any, str], None]


class Mismatch(ValueError):
    def __init__(self, problem: str, pointer: str) -> None:
        super().__init__(f"{problem} [json-pointer:{pointer}]")


def anything(value: Any, pointer: str) -> None:
    pass


def boolean(value: Any, pointer: str) -> None:
    if not isinstance(value, bool):
        raise Mismatch("must provide a boolean", pointer)


def one_of(*allowed: object) -> Rule:
    def check(value: Any, pointer: str) -> None:
        if value not in allowed:
            raise Mismatch(f"must be {' or '.join(map(repr, allowed))}", pointer)

    return check


def string(most: int | None = None, least: int = 1) -> Rule:
    def check(value: Any, pointer: str) -> None:
        if not isinstance(value, str):
            raise Mismatch("must provide a string", pointer)
        if len(value) < least:
            raise Mismatch(f"must be more than {least - 1} characters", pointer)
        if most and len(value) > most:
            raise Mismatch(f"must be less than {most + 1} characters", pointer)

    return check


def array(item: Rule, most: int | None = None, least: int = 1, unique: str = "") -> Rule:
    """`unique` names a field that no two items may share."""

    def check(value: Any, pointer: str) -> None:
        if not isinstance(value, list):
            raise Mismatch("must provide an array", pointer)
        if len(value) < least:
            raise Mismatch(f"must provide at least {least} items", pointer)
        if most and len(value) > most:
            raise Mismatch(f"no more than {most} items allowed", pointer)
        seen = set()
        for index, member in enumerate(value):
            item(member, f"{pointer}/{index}")
            if unique and unique in member:
                if member[unique] in seen:
                    raise Mismatch(f"{unique} already exists", f"{pointer}/{index}/{unique}")
                seen.add(member[unique])

    return check


def record(required: Mapping[str, Rule], /, **optional: Rule) -> Rule:
    """An object with these fields and no others."""
    rules = {**required, **optional}

    def check(value: Any, pointer: str) -> None:
        if not isinstance(value, dict):
            raise Mismatch("must provide an object", pointer)
        for name in required:
            if name not in value:
                raise Mismatch(f"missing required field: {name}", pointer)
        for name, member in value.items():
            if name not in rules:
                raise Mismatch(f"invalid additional property: {name}", pointer)
            rules[name](member, f"{pointer}/{name}")

    return check


def by_type(**rules: Rule) -> Rule:
    """An object whose `type` chooses the rule for its other fields."""
    known = one_of(*rules)

    def check(value: Any, pointer: str) -> None:
        if not isinstance(value, dict):
            raise Mismatch("must provide an object", pointer)
        rest = dict(value)
        kind = rest.pop("type", None)
        known(kind, f"{pointer}/type")
        rules[kind](rest, pointer)

    return check
