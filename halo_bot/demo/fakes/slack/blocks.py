"""Block Kit: which blocks are accepted, and how they look.

Slack has more kinds of block and element than these. The others are refused here.
"""

import json
import secrets
from collections.abc import Iterator
from typing import Any

from halo_bot.demo.fakes.chat import Button, Style
from halo_bot.demo.fakes.server import Json
from halo_bot.demo.fakes.slack.mrkdwn import Shown, join, show_mrkdwn, show_plain, with_emoji
from halo_bot.demo.fakes.slack.schema import (
    Mismatch,
    Rule,
    anything,
    array,
    boolean,
    by_type,
    one_of,
    record,
    string,
)
from halo_bot.demo.fakes.slack.wire import SlackError, invalid

# Slack documents neither this limit nor what counts towards it. Here: texts, values and URLs.
MAX_TOTAL = 11_000


def _plain_text(most: int) -> Rule:
    return by_type(plain_text=record({"text": string(most)}, emoji=boolean))


def _any_text(most: int) -> Rule:
    return by_type(
        plain_text=record({"text": string(most)}, emoji=boolean),
        mrkdwn=record({"text": string(most)}, verbatim=boolean),
    )


_ID = string(255)
_BUTTON_STYLE = one_of("primary", "danger")
_BUTTON = by_type(
    button=record(
        {"text": _plain_text(75)},
        action_id=_ID,
        value=string(2000),
        url=string(3000),
        style=_BUTTON_STYLE,
        accessibility_label=string(75),
        confirm=record(
            {"title": _plain_text(100), "text": _any_text(300)},
            confirm=_plain_text(30),
            deny=_plain_text(30),
            style=_BUTTON_STYLE,
        ),
    )
)
_TEXT_STYLE = record({}, bold=boolean, italic=boolean, strike=boolean, code=boolean)
_INLINE = array(
    by_type(
        text=record({"text": string()}, style=_TEXT_STYLE),
        link=record({"url": string()}, text=string(), unsafe=boolean, style=_TEXT_STYLE),
        user=record({"user_id": string()}, style=_TEXT_STYLE),
        broadcast=record({"range": one_of("here", "channel", "everyone")}),
        date=record({"timestamp": anything, "format": string()}, fallback=string()),
        emoji=record({"name": string()}, unicode=string()),
    )
)
_RICH_TEXT = by_type(
    rich_text_section=record({"elements": _INLINE}),
    rich_text_quote=record({"elements": _INLINE}, border=one_of(0, 1)),
    rich_text_preformatted=record({"elements": _INLINE}, border=one_of(0, 1), language=string()),
)
_BLOCK = by_type(
    section=record(
        {},
        text=_any_text(3000),
        fields=array(_any_text(2000), most=10),
        accessory=_BUTTON,
        expand=boolean,
        block_id=_ID,
    ),
    context=record({"elements": array(_any_text(3000), most=10)}, block_id=_ID),
    header=record({"text": _plain_text(150)}, block_id=_ID),
    divider=record({}, block_id=_ID),
    actions=record({"elements": array(_BUTTON, most=25, unique="action_id")}, block_id=_ID),
    rich_text=record({"elements": array(_RICH_TEXT)}, block_id=_ID),
)
_BLOCKS = array(_BLOCK, most=50, least=0, unique="block_id")


def read_blocks(sent: Any, previous: list[Json]) -> list[Json]:
    """The blocks as Slack keeps them, with an id made up for each that came without one."""
    if not isinstance(sent, list):
        raise SlackError("invalid_blocks_format")
    try:
        _check(sent, {block["block_id"] for block in previous})
    except Mismatch as mismatch:
        raise invalid("invalid_blocks", str(mismatch)) from None
    if _size(sent) > MAX_TOTAL:
        raise SlackError("msg_blocks_too_long")
    blocks: list[Json] = json.loads(json.dumps(sent))  # several times quicker than `deepcopy`
    for block in blocks:
        block.setdefault("block_id", secrets.token_urlsafe(6))
        for button in buttons_in(block):
            button.setdefault("action_id", secrets.token_urlsafe(6))
    return blocks


def buttons_in(block: Json) -> list[Json]:
    if block["type"] == "actions":
        return list(block["elements"])
    return [block["accessory"]] if "accessory" in block else []


def show_button(button: Json) -> Button:
    label = _show_text(button["text"]).text
    data, style, url = button.get("value", ""), button.get("style"), button.get("url")
    return Button(label.strip(), data, style, url, padded_label=label)


def show_blocks(blocks: list[Json]) -> Shown:
    return join("\n", (line for block in blocks for line in _lines(block)))


def _check(blocks: list[Any], old_ids: set[str]) -> None:
    _BLOCKS(blocks, "/blocks")
    for index, block in enumerate(blocks):
        if block["type"] == "section" and not block.keys() & {"text", "fields"}:
            raise Mismatch("must define either `text` or `fields`", f"/blocks/{index}")
        # Slack only asks for new ids. Refusing old ones is how a test finds out.
        if block.get("block_id") in old_ids:
            raise Mismatch("an update needs a new block_id", f"/blocks/{index}/block_id")


def _size(members: list[Json]) -> int:
    size = 0
    for member in members:
        for name, value in member.items():
            if isinstance(value, str):
                size += len(value) if name in ("text", "value", "url") else 0
            elif isinstance(value, dict):
                size += _size([value])
            elif name in ("elements", "fields"):
                size += _size(value)
    return size


def _lines(block: Json) -> Iterator[Shown]:
    match block["type"]:
        case "header":
            yield Shown([("bold", _show_text(block["text"]).text)])
        case "section":
            if "text" in block:
                yield _show_text(block["text"])
            yield from map(_show_text, block.get("fields", []))
        case "context":
            yield join(" ", map(_show_text, block["elements"]))
        case "rich_text":
            for part in block["elements"]:
                line = join("", map(show_inline, part["elements"]))
                preformatted = part["type"] == "rich_text_preformatted"
                yield Shown([("pre", line.text)], line.links) if preformatted else line


def _show_text(text: Json) -> Shown:
    if text["type"] == "plain_text":
        return show_plain(text["text"], emoji=text.get("emoji", True))
    automatic = not text.get("verbatim")
    return show_mrkdwn(text["text"], addresses=automatic, names=automatic)


def show_inline(element: Json) -> Shown:
    styles: list[Style] = ["code", "bold", "italic"]
    style: Style = next((name for name in styles if element.get("style", {}).get(name)), "plain")
    match element:
        case {"type": "link", "url": url}:
            return Shown([(style, element.get("text") or url)], [url])
        case {"type": "user", "user_id": user_id}:
            return Shown([(style, f"@{user_id}")], [f"<@{user_id}>"])
        case {"type": "broadcast", "range": audience}:
            return Shown([(style, f"@{audience}")], [f"<!{audience}>"])
        case {"type": "date"}:
            return Shown([(style, element.get("fallback", ""))])
        case {"type": "emoji", "name": name}:
            return Shown([(style, with_emoji(f":{name}:"))], [f":{name}:"])
    return Shown([(style, element["text"])])
