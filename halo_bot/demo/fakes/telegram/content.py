"""From what a bot sends to what a phone shows, with every limit on the way."""

import re
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from halo_bot.demo.fakes.chat import Button, Layout, Message, Style
from halo_bot.demo.fakes.server import Json, Refused
from halo_bot.demo.fakes.telegram.layout import layout_of
from halo_bot.demo.fakes.telegram.links import find_links
from halo_bot.demo.fakes.telegram.markup import BadMarkup, Piece, parse_html

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_MARKUP_BYTES = 32768
MAX_DATA_BYTES = 64
MAX_BUTTONS_IN_ROW = 8
MAX_BUTTONS = 100

_BECOMES_SPACE = re.compile(r"[\x00-\x09\x0b\x0c\x0e-\x1f]")
_DROPPED = re.compile(r"[\r\u2028-\u202e]")
_SHIELDS = ("a", "code", "pre")
# A span has one style, so the first that applies wins.
_STYLES: dict[str, Style] = {"pre": "pre", "code": "code", "b": "bold", "i": "italic"}


@dataclass(frozen=True)
class Content:
    """A message's text and buttons. Two are equal when an edit would change nothing."""

    text: str
    spans: list[tuple[Style, str]]
    quoted: list[str]
    links: list[str]
    rows: list[list[Button]]
    # Formatting that `spans` cannot show, such as underlining, still counts as a change.
    formatting: list[tuple[frozenset[str], str]]
    pieces: list[Piece] = field(compare=False)
    markup: str = field(compare=False)

    @property
    def layout(self) -> Layout:
        return layout_of(self.pieces)

    def show_in(self, message: Message) -> None:
        message.text = self.text
        message.spans = self.spans
        message.draw = lambda: self.layout
        message.quoted = self.quoted
        message.links = self.links
        message.rows = self.rows
        message.markup = self.markup


def bad_request(reason: str) -> Refused:
    return Refused(400, f"Bad Request: {reason}")


def units(text: str) -> int:
    """Length in UTF-16 code units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def read_text(params: Json) -> Content:
    content = read(str(params.get("text", "")), params)
    if not content.text.strip():
        raise bad_request("message text is empty")
    if units(content.text) > MAX_TEXT:
        raise bad_request("message is too long")
    return content


def read_caption(params: Json) -> Content:
    content = read(str(params.get("caption", "")), params)
    if units(content.text) > MAX_CAPTION:
        raise bad_request("message caption is too long")
    return content


def read(markup: str, params: Json) -> Content:
    pieces = _trim(_clean(_parse(markup, str(params.get("parse_mode", "")))))
    blocks = groupby(pieces, lambda piece: piece.inside("pre"))
    styles = groupby(pieces, lambda piece: (_style(piece), piece.inside("pre")))
    kinds = groupby(pieces, lambda piece: frozenset(f"{t.kind} {t.attributes}" for t in piece.tags))
    return Content(
        text="".join(piece.text for piece in pieces),
        spans=[(style, "".join(p.text for p in group)) for (style, _), group in styles],
        quoted=["".join(p.text for p in group) for block, group in blocks if block],
        links=_links(pieces),
        rows=_keyboard(params.get("reply_markup")),
        formatting=[(kind, "".join(p.text for p in group)) for kind, group in kinds],
        pieces=pieces,
        markup=markup,
    )


def _parse(markup: str, mode: str) -> list[Piece]:
    if _size(markup) > MAX_MARKUP_BYTES:
        raise bad_request("text is too long")
    if not mode:
        return [Piece(markup)]
    if mode.lower() != "html":  # Telegram also knows Markdown; this fake does not.
        raise bad_request("unsupported parse_mode")
    try:
        return parse_html(markup)
    except BadMarkup as error:
        raise bad_request(f"can't parse entities: {error}") from None


def _size(text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise bad_request("strings must be encoded in UTF-8") from None


def _mangle(text: str) -> str:
    return _DROPPED.sub("", _BECOMES_SPACE.sub(" ", text))


def _clean(pieces: list[Piece]) -> list[Piece]:
    return [Piece(text, piece.tags) for piece in pieces if (text := _mangle(piece.text))]


def _trim(pieces: list[Piece]) -> list[Piece]:
    """Blank space goes from the end, and from the start unless it is inside an element."""
    while pieces and not pieces[-1].text.strip(" \n"):
        pieces = pieces[:-1]
    if not pieces:
        return []
    pieces = [*pieces[:-1], replace(pieces[-1], text=pieces[-1].text.rstrip(" \n"))]
    if not pieces[0].tags:
        pieces[0] = Piece(pieces[0].text.lstrip(" \n"))
    return [piece for piece in pieces if piece.text]


def _style(piece: Piece) -> Style:
    return next((style for kind, style in _STYLES.items() if piece.inside(kind)), "plain")


def _links(pieces: list[Piece]) -> list[str]:
    """The targets of `<a>` elements, then whatever looks like a link outside `a`, `code`, `pre`."""
    anchors = groupby(pieces, lambda piece: piece.inside("a"))
    links = [
        anchor.attributes.get("href") or "".join(piece.text for piece in group)
        for anchor, group in anchors
        if anchor
    ]
    text = "".join(piece.text for piece in pieces)
    shielded = b"".join(
        bytes([any(tag.kind in _SHIELDS for tag in piece.tags)]) * len(piece.text)
        for piece in pieces
    )
    return links + [link[0] for link in find_links(text) if 1 not in shielded[slice(*link.span())]]


def _keyboard(markup: Any) -> list[list[Button]]:
    if markup is None:
        return []
    rows = markup.get("inline_keyboard", []) if isinstance(markup, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise bad_request("can't parse reply keyboard markup JSON object")
    if any(len(row) > MAX_BUTTONS_IN_ROW for row in rows) or sum(map(len, rows)) > MAX_BUTTONS:
        raise bad_request("reply markup is too long")
    return [[_button(button) for button in row] for row in rows if row]


def _button(button: Any) -> Button:
    if not isinstance(button, dict) or not isinstance(label := button.get("text"), str):
        raise bad_request("can't parse inline keyboard button: Can't find field \"text\"")
    data, style, url = button.get("callback_data"), button.get("style"), button.get("url")
    if not _size(_mangle(label).strip()):
        raise bad_request("inline keyboard button text must be non-empty")
    if style not in (None, "success", "danger", "primary"):
        raise bad_request("can't parse inline keyboard button: Invalid button style specified")
    if url:
        if "." not in (urlsplit(url).hostname or ""):
            raise bad_request(f"inline keyboard button URL '{url}' is invalid: Wrong HTTP URL")
        return Button(_mangle(label), "", style, url)
    if not data:
        raise bad_request(
            "can't parse inline keyboard button: Text buttons are unallowed in the inline keyboard"
        )
    if not isinstance(data, str) or _size(data) > MAX_DATA_BYTES:
        raise bad_request("BUTTON_DATA_INVALID")
    return Button(_mangle(label), data, style)
