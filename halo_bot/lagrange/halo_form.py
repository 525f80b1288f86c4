"""Halo's multiple-choice questions, which travel in a message's metadata."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from halo_bot.core.question import Field, Option
from halo_bot.lagrange.models import Model


class _Option(Model):
    label: str = ""
    description: str = ""


class _Question(Model):
    header: str = ""
    question: str = ""
    options: tuple[_Option, ...] = ()
    multi_select: bool = False


_QUESTIONS = TypeAdapter(list[_Question])


def parse_fields(metadata: Any) -> tuple[Field, ...]:
    """Empty if the metadata is no list of questions."""
    try:
        questions = _QUESTIONS.validate_python(metadata)
    except ValidationError:
        return ()
    return tuple(
        Field(
            q.header,
            q.question,
            tuple(Option(option.label, option.description) for option in q.options),
            most=len(q.options) if q.multi_select else 1,
        )
        for q in questions
    )


def within_limits(fields: tuple[Field, ...]) -> bool:
    """Lagrange's own limits, under which labels that differ only in case are the same."""
    return 1 <= len(fields) <= 4 and all(
        field.prompt.strip()
        and 2 <= len(field.options) <= 5
        and len({o.label.strip().lower() for o in field.options} - {""}) == len(field.options)
        for field in fields
    )


def without_repeat(text: str, fields: tuple[Field, ...]) -> str:
    """Halo repeats its questions as text. Anything but an exact repeat may say more, and stays."""
    lines = []
    for number, field in enumerate(fields, 1):
        multi = " (pick any)" if field.most > 1 else ""
        lines.append(f"{field.header or f'Q{number}'}: {field.prompt}{multi}")
        for index, option in enumerate(field.options, 1):
            description = f" — {option.description}" if option.description else ""
            lines.append(f"  {index}. {option.label}{description}")
    repeat = "\n".join(lines)
    start = f"\n{text}\n".find(f"\n{repeat}\n")
    if not lines or start < 0:
        return text
    return (text[:start] + text[start + len(repeat) :]).strip("\n")
