"""Turns the message of a waiting task into a question's `Content` and its `AnswerTemplate`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from halo_bot.core import a2a_metadata
from halo_bot.core.card import line, untrusted
from halo_bot.core.json_types import Json
from halo_bot.core.oversize import MAX_BYTES, cut_down, size_of
from halo_bot.core.question import Content, Field, Kind, Option
from halo_bot.lagrange import halo_form
from halo_bot.lagrange.answers import AnswerTemplate
from halo_bot.lagrange.format_json import format_json
from halo_bot.lagrange.json_schema import InputSchema
from halo_bot.lagrange.models import (
    AUTH_REQUIRED,
    Message,
    Part,
    TaskView,
)
from halo_bot.lagrange.schema_checker import SchemaError
from halo_bot.lagrange.text_format import format_of

ELSEWHERE = "in Halo, or in Lagrange's inbox"
HIDDEN_LINK = "⟨private link withheld⟩"
_BOTH = "It is marked both as a form and as an approval, so it has no buttons."
_MAX_ASKER_LENGTH = 5000
_MAX_LINK_LENGTH = 2000
_QUESTIONS_KEYS = (a2a_metadata.QUESTIONS, a2a_metadata.OLD_QUESTIONS)


def translate(
    view: TaskView, message: Message, asker: str, servers: Iterable[str]
) -> tuple[Content, AnswerTemplate]:
    """Returns the content and the answer template for `message`, with private links hidden.

    For a message that is large or has a schema, it must run off the event loop.
    """
    asker, urls = asker[:_MAX_ASKER_LENGTH], _challenge_urls(view, message)
    forms = (message.metadata.get(key) for key in _QUESTIONS_KEYS)
    size = _shown_size(message) + size_of(next(filter(None, forms), None), *urls)
    if size > MAX_BYTES:
        start = Content(
            Kind.NOTICE, asker, "" if urls else _first_text(message), elsewhere=ELSEWHERE
        )
        return start.as_too_large(size, link_hider(servers)), AnswerTemplate()

    notice = Content(Kind.NOTICE, asker, message_text(message), elsewhere=ELSEWHERE)
    hide = link_hider(servers, urls)
    content, template = _classify(view, message, notice, hide)
    fields = tuple(_rewritten(field, hide) for field in content.fields)
    return replace(content, text=hide(content.text), fields=fields).within_limits(), template


def _classify(
    view: TaskView, message: Message, notice: Content, hide: Callable[[str], str]
) -> tuple[Content, AnswerTemplate]:
    # A credential challenge is never shown, and an agent could mark any text as one to hide it. So
    # a message that carries one gets no buttons.
    challenged = view.challenge or any(
        a2a_metadata.CHALLENGE in part.metadata for part in message.parts
    )
    if view.state == AUTH_REQUIRED or challenged:
        return notice.as_notice("The agent needs an account connected."), AnswerTemplate()

    is_approval = message.metadata.get(a2a_metadata.APPROVAL) is True
    questions = [message.metadata[key] for key in _QUESTIONS_KEYS if message.metadata.get(key)]
    if questions:
        fields = halo_form.parse_fields(questions[0])
        notice = replace(notice, text=halo_form.without_repeat(notice.text, fields), fields=fields)
        if not halo_form.within_limits(fields):
            return notice.as_notice("Its form is outside Lagrange's limits."), AnswerTemplate()
        if is_approval:
            return notice.as_notice(_BOTH), AnswerTemplate()
        lines = [(f.header or f.prompt, [option.label for option in f.options]) for f in fields]
        return replace(notice, kind=Kind.FORM), AnswerTemplate(lines=lines)

    if schema := input_schema(view, message):
        return with_schema(notice, schema, hide, is_approval=is_approval)
    if is_approval:
        return replace(notice, kind=Kind.APPROVAL, format=format_of(message)), AnswerTemplate()
    return notice.as_notice("It cannot be answered with buttons."), AnswerTemplate()


def with_schema(
    notice: Content, schema: Json, hide: Callable[[str], str] = str, *, is_approval: bool
) -> tuple[Content, AnswerTemplate]:
    """Returns `notice` with the buttons that fill in `schema`, or a note on why it has none."""
    try:
        asked = InputSchema(schema)
        notice = _with_text(notice, asked.described())
        if (switch := asked.approval_property()) is not None:
            note = line("Approve sends ", untrusted(hide(switch)), " = true. Reject sends false.")
            approval = _with_text(notice, asked.described(switch))
            return replace(approval, kind=Kind.APPROVAL, note=note), AnswerTemplate(switch=switch)
        if is_approval and not asked.required:
            return replace(notice, kind=Kind.APPROVAL), AnswerTemplate()
        form = asked.form()
    except SchemaError as error:
        name = (" ", untrusted(hide(error.name))) if error.name else ()
        note = line(f"It cannot be answered with buttons. {error}", *name)
        return replace(notice, note=note), AnswerTemplate()

    notice = replace(notice, fields=form.fields)
    if is_approval:
        return notice.as_notice(_BOTH), AnswerTemplate()
    note = ()
    if form.omitted:
        where = f"only {notice.elsewhere}" if notice.elsewhere else "not offered"
        labels = untrusted(hide(", ".join(form.omitted)), 120)
        note = line(f"Needs typing, so it is {where}: ", labels)
    template = AnswerTemplate(slots=form.slots, json_schema=schema)
    return replace(notice, kind=Kind.FORM, note=note), template


def has_schema(view: TaskView) -> bool:
    """Returns whether any message of the task has a schema. It does little work."""
    messages = [*view.task.history, view.task.status.message or Message()]
    parts = (part for message in messages for part in message.parts)
    return bool(view.input.json_schema) or any(a2a_metadata.SCHEMA in p.metadata for p in parts)


def input_schema(view: TaskView, message: Message) -> Json:
    """Returns the task's input schema. A task sent to a person has it only in the message."""
    candidates = [
        view.input.json_schema,
        *(p.data for p in message.parts if a2a_metadata.SCHEMA in p.metadata),
    ]
    return next((found for found in candidates if isinstance(found, dict)), {})


def message_text(message: Message) -> str:
    return "\n\n".join(filter(None, map(_part_text, message.parts)))


def limited_text(message: Message, hide: Callable[[str], str]) -> str:
    """Returns the message's text with private links hidden, cut down if it is over the limit."""
    if (size := _shown_size(message)) > MAX_BYTES:
        return cut_down(_first_text(message), size, ELSEWHERE, hide)
    return hide(message_text(message))


def _shown_size(message: Message) -> int:
    """Returns about how many bytes `message_text` has, without formatting any data."""
    return sum(
        size_of(_part_text(part) if part.url or part.raw or part.text else part.data)
        for part in filter(_is_shown, message.parts)
    )


def _first_text(message: Message) -> str:
    return next((part.text for part in filter(_is_shown, message.parts) if part.text), "")


def _is_shown(part: Part) -> bool:
    is_schema = a2a_metadata.SCHEMA in part.metadata and isinstance(part.data, dict)
    return not is_schema and a2a_metadata.CHALLENGE not in part.metadata


def _part_text(part: Part) -> str:
    if not _is_shown(part):
        return ""
    if part.url or part.raw:
        return f"⟨attachment, not shown: {part.filename or part.media_type or 'no name'}⟩"
    return part.text or ("" if part.data is None else format_json(part.data))


def _with_text(content: Content, more: str) -> Content:
    if not more or more in content.text:
        return content
    return replace(content, text="\n\n".join(filter(None, (content.text, more))))


def _challenge_urls(view: TaskView, message: Message) -> list[str]:
    parts = [part for part in message.parts if a2a_metadata.CHALLENGE in part.metadata]
    challenges = [view.challenge, *(part.data for part in parts), *map(vars, parts)]
    return [str(c["url"]) for c in challenges if isinstance(c, dict) and c.get("url")]


def link_hider(servers: Iterable[str], urls: Iterable[str] = ()) -> Callable[[str], str]:
    """Returns a function that hides `urls`, and the decision links of `servers`, in a text.

    Whoever holds such a link can act without logging in.
    """
    hosts = "|".join(re.escape(s.partition("://")[2].rstrip("/")) for s in servers if s)
    decision = rf"(?:https?://)?(?:{hosts})(?::\d+)?/d/[\w%=.~-]*[\w=-]"
    links = (
        re.escape(url[:_MAX_LINK_LENGTH]) + (r"\S*" if len(url) > _MAX_LINK_LENGTH else "")
        for url in urls
    )
    secret = re.compile("|".join([*links, decision]), re.IGNORECASE | re.ASCII)
    return lambda text: secret.sub(HIDDEN_LINK, text)


def _rewritten(field: Field, rewrite: Callable[[str], str]) -> Field:
    options = tuple(Option(rewrite(o.label), rewrite(o.description)) for o in field.options)
    return replace(
        field, header=rewrite(field.header), prompt=rewrite(field.prompt), options=options
    )
