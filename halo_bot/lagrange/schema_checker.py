"""Follows a schema's references and validates answers, within limits, since an agent wrote it.

Most questions have no schema, so the libraries load with the first that has one.
"""

import asyncio
import json
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import pydantic_core

from halo_bot.core.errors import HaloError
from halo_bot.core.json_types import Json

T = TypeVar("T")

MAX_SCHEMA_LENGTH = 50_000
# A step is a subschema, a keyword, or an item of a keyword's list.
MAX_STEPS = 50_000
# A few steps, such as the search for an anchor, take time in proportion to the whole schema.
MAX_CPU_SECONDS = 1.0
# The library does the work of these keywords where it cannot be counted.
_UNBOUNDED = re.compile(r'"(\$dynamicRef|\$recursiveRef|patternProperties|unevaluated\w+)":')
_BROKEN = "Its schema is not valid, or refers to something outside itself."
# Schemas have their own threads, so that costly ones cannot take all of asyncio's.
_THREADS = ThreadPoolExecutor(2, thread_name_prefix="halo-schema")


class SchemaError(HaloError):
    """Buttons cannot fill in a schema. `name` is the property at fault, which an agent chose."""

    def __init__(self, reason: str, name: str = "") -> None:
        super().__init__(reason)
        self.name = name


async def in_schema_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Runs `work`, which uses a `Checker`, off the event loop."""
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *arguments)


class Checker:
    """Reads one schema, in one thread. All its calls share one budget.

    Raises `SchemaError` if the schema is broken or past a limit.
    """

    def __init__(self, schema: Json) -> None:
        self._steps_left = MAX_STEPS
        try:
            self._load(schema)
        except SchemaError:
            raise
        except Exception:
            raise SchemaError(_BROKEN) from None

    def _load(self, schema: Json) -> None:
        from jsonschema import Draft202012Validator, validators
        from referencing import Registry
        from referencing.jsonschema import DRAFT202012

        self._deadline = time.thread_time() + MAX_CPU_SECONDS  # the imports do not count
        text = json.dumps(schema)
        if len(text) > MAX_SCHEMA_LENGTH:
            raise SchemaError(f"Its schema is over {MAX_SCHEMA_LENGTH:,} characters long.")
        if _UNBOUNDED.search(text):
            raise SchemaError(
                "Its schema uses patternProperties, an unevaluated keyword or a dynamic reference."
            )
        dialect = validators.validator_for(schema, Draft202012Validator)
        keywords = {**dialect.VALIDATORS, "pattern": _linear_pattern}
        counted = {name: self._counted(keyword) for name, keyword in keywords.items()}
        bounded = validators.extend(dialect, counted)  # type: ignore[no-untyped-call]
        evolve = bounded.evolve

        def enter_subschema(validator: Any, **changes: Any) -> Any:
            subschema = changes.get("schema")
            keys = subschema if isinstance(subschema, dict) else {}
            if "$schema" in keys:  # the library would switch to a validator that counts nothing
                raise SchemaError(_BROKEN)
            self.spend(1 + len(keys) // 10)
            return evolve(validator, **changes)

        bounded.evolve = enter_subschema
        root = json.loads(text, object_hook=_without_dialect)
        # The registries are empty, so no `$ref` is fetched.
        self._validator = bounded(root, registry=Registry())
        self._resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise SchemaError(f"Its schema takes over {MAX_STEPS:,} steps to check.")
        if time.thread_time() > self._deadline:
            raise SchemaError(f"Its schema takes over {MAX_CPU_SECONDS:g} s to check.")

    def accepts(self, data: Json) -> bool:
        try:
            return bool(self._validator.is_valid(data))
        except SchemaError:
            raise
        except Exception:
            raise SchemaError(_BROKEN) from None

    def flatten(self, subschema: Any, depth: int = 0) -> Json:
        """Returns `subschema` merged with its `$ref` and `allOf`. Its own keywords win.

        The result only suggests answers: `accepts` says whether one is valid.
        """
        if depth > 32:
            raise SchemaError("Its schema has a loop of references, or a chain of over 32.")
        own = subschema if isinstance(subschema, dict) else {}
        self.spend(1 + len(own))
        merged = {key: value for key, value in own.items() if key not in ("$ref", "allOf")}
        members = own["allOf"] if isinstance(own.get("allOf"), list) else []
        for member in [self._lookup(own["$ref"]), *members] if "$ref" in own else members:
            for key, value in self.flatten(member, depth + 1).items():
                merged[key] = self._merge(key, merged[key], value) if key in merged else value
        return merged

    def _lookup(self, reference: Any) -> Any:
        try:
            return self._resolver.lookup(reference).contents
        except Exception:
            return {}  # `accepts` reports it, if an answer depends on it

    def _merge(self, key: str, first: Any, second: Any) -> Any:
        match key, first, second:
            case "required", list(), list():
                self.spend(len(first) + len(second))
                return first + second
            case "properties", dict(), dict():
                self.spend(len(first) + len(second))
                shared = {
                    name: {"allOf": [first[name], second[name]]} for name in first.keys() & second
                }
                return first | second | shared
            case (("minItems" | "maxItems"), int() | float(), int() | float()):
                return max(first, second) if key == "minItems" else min(first, second)
        return first

    def _counted(self, keyword: Callable[..., Any]) -> Callable[..., Any]:
        def counted(validator: Any, value: Any, instance: Any, schema: Any) -> Any:
            self.spend(1 + (len(value) if isinstance(value, list | dict) else 0))
            return keyword(validator, value, instance, schema)

        return counted


def _without_dialect(schema: Json) -> Json:
    return {k: v for k, v in schema.items() if not (k == "$schema" and isinstance(v, str))}


def _linear_pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[Exception]:
    """Checks `pattern` with pydantic's engine, which limits its size and never backtracks."""
    from jsonschema import ValidationError

    if isinstance(value, str):
        matcher = pydantic_core.SchemaValidator(
            pydantic_core.core_schema.str_schema(pattern=pattern)
        )
        if not matcher.isinstance_python(value):
            yield ValidationError("does not match")
