"""Telegram's HTML: a handful of tags, four named entities, and no forgiveness."""

import re
from dataclasses import dataclass
from functools import cached_property

_SYNONYMS = {"strong": "b", "em": "i", "ins": "u", "strike": "s", "del": "s", "span": "tg-spoiler"}
_TAGS = {*_SYNONYMS, *_SYNONYMS.values(), "a", "code", "pre", "blockquote", "tg-emoji", "tg-time"}
_NAMED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"'}

_ENTITY = re.compile(r"&(?:#[xX]([0-9a-fA-F]*)|#([0-9]*)|([a-zA-Z]+));?")
_NAME = re.compile(r"[^\s>]*", re.ASCII)
_SPACE = re.compile(r"\s*", re.ASCII)
_ATTRIBUTE = re.compile(r"([^\s=>/\"']*)\s*(=\s*)?", re.ASCII)
_BARE_VALUE = re.compile(r"[a-zA-Z0-9.-]*")


class BadMarkup(Exception):
    """Worded as Telegram words it."""


@dataclass(frozen=True, eq=False)
class Tag:
    """One element. Compared by identity, so that two adjacent blocks stay two."""

    name: str
    attributes: dict[str, str]

    @cached_property
    def kind(self) -> str:
        return _SYNONYMS.get(self.name, self.name)


@dataclass(frozen=True)
class Piece:
    """A stretch of text, and the elements around it from the outermost in."""

    text: str
    tags: tuple[Tag, ...] = ()

    def inside(self, kind: str) -> Tag | None:
        for tag in self.tags:
            if tag.kind == kind:
                return tag
        return None


def parse_html(source: str) -> list[Piece]:
    pieces: list[Piece] = []
    open_tags: list[Tag] = []
    at = 0
    while at < len(source):
        if source.startswith("</", at):
            at = _end_tag(source, at, open_tags)
        elif source[at] == "<":
            at = _start_tag(source, at, open_tags)
        else:
            end = found if (found := source.find("<", at)) >= 0 else len(source)
            pieces.append(Piece(_unescape(source[at:end]), tuple(open_tags)))
            at = end
    if open_tags:
        raise BadMarkup(f'Can\'t find end tag corresponding to start tag "{open_tags[-1].name}"')
    if any(re.search("[\ud800-\udfff]", piece.text) for piece in pieces):
        raise BadMarkup(
            "Text contains invalid Unicode characters after decoding HTML entities,"
            " check for unmatched surrogate code units"
        )
    return pieces


def _unescape(text: str) -> str:
    """Whatever is not an entity that Telegram knows, such as `&nbsp;`, stays as it is."""

    def decode(entity: re.Match[str]) -> str:
        hexadecimal, decimal, name = entity.groups()
        if name:
            return _NAMED.get(name, entity[0])
        if len(entity[0].rstrip(";")) >= 10:
            return entity[0]
        code = int(hexadecimal, 16) if hexadecimal else int(decimal or 0)
        return chr(code) if 0 < code < 0x10FFFF else entity[0]

    return _ENTITY.sub(decode, text)


def _start_tag(source: str, start: int, open_tags: list[Tag]) -> int:
    """Open the element at `start`, and return the position after its tag."""
    at = _skip(_NAME, source, start + 1)
    name = source[start + 1 : at].lower()
    if at == len(source):
        raise _error("Unclosed start tag", source, start)
    if name not in _TAGS:
        raise _error(f'Unsupported start tag "{name}"', source, start)

    attributes = {}
    while not source.startswith(">", at := _skip(_SPACE, source, at)):
        attribute = _ATTRIBUTE.match(source, at)
        if not attribute or not attribute[1]:
            raise _error(f'Empty attribute name in the tag "{name}"', source, start)
        at = attribute.end()
        if at == len(source):
            raise _error(f'Unclosed start tag "{name}"', source, start)
        attributes[attribute[1]] = ""
        if attribute[2]:
            attributes[attribute[1]], at = _value(source, at)
            if at >= len(source):
                raise _error("Unclosed start tag", source, start)

    if name == "span" and attributes.get("class") != "tg-spoiler":
        raise _error('Tag "span" must have class "tg-spoiler"', source, start)
    open_tags.append(Tag(name, attributes))
    return at + 1


def _value(source: str, start: int) -> tuple[str, int]:
    """An attribute's value, and the position after it: past the end if its quote never closes."""
    if source[start] in "\"'":
        value, _, _ = source[start + 1 :].partition(source[start])
        return _unescape(value), start + len(value) + 2
    end = _skip(_BARE_VALUE, source, start)
    if _skip(_NAME, source, end) != end:
        raise _error("Unexpected end of name token", source, start)
    return source[start:end].lower(), end


def _end_tag(source: str, start: int, open_tags: list[Tag]) -> int:
    """Close the innermost element, and return the position after the tag. `</>` closes any."""
    if not open_tags:
        raise _error("Unexpected end tag", source, start)
    at = _skip(_NAME, source, start + 2)
    name = source[start + 2 : at].lower()
    at = _skip(_SPACE, source, at)
    if not source.startswith(">", at):
        raise _error("Unclosed end tag", source, start)
    expected = open_tags.pop().name
    if name and name != expected:
        detail = f', expected "</{expected}>", found "</{name}>"'
        raise _error("Unmatched end tag", source, start, detail)
    return at + 1


def _skip(pattern: re.Pattern[str], source: str, at: int) -> int:
    match = pattern.match(source, at)
    return match.end() if match else at


def _error(problem: str, source: str, at: int, detail: str = "") -> BadMarkup:
    return BadMarkup(f"{problem} at byte offset {len(source[:at].encode())}{detail}")
