"""From what an app sends to what a phone shows."""

from dataclasses import dataclass, field

from halo_bot.demo.fakes.chat import Message
from halo_bot.demo.fakes.server import Json
from halo_bot.demo.fakes.slack.blocks import buttons_in, read_blocks, show_blocks, show_button
from halo_bot.demo.fakes.slack.layout import layout_of, layout_of_spans
from halo_bot.demo.fakes.slack.mrkdwn import Shown, escape, show_mrkdwn
from halo_bot.demo.fakes.slack.wire import SlackError, flag, invalid

# A longer text is cut short in a post, but refused in an update.
MAX_POSTED_TEXT = 40_000
MAX_UPDATED_TEXT = 4_000


@dataclass(frozen=True)
class Content:
    """One version of a message. Where it has blocks, `text` serves only the notification."""

    text: str
    shown: Shown
    blocks: list[Json] = field(default_factory=list)

    def show_in(self, message: Message) -> None:
        message.text = self.shown.text
        message.spans = self.shown.spans
        message.draw = lambda: layout_of(self.blocks) or layout_of_spans(self.shown)
        message.quoted = [text for style, text in self.shown.spans if style == "pre"]
        message.links = self.shown.links
        rows = map(buttons_in, self.blocks)
        message.rows = [[show_button(button) for button in row] for row in rows if row]
        message.markup = self.text


def read_post(params: Json) -> Content:
    text = str(params.get("text", ""))[:MAX_POSTED_TEXT]
    return _content(text, read_blocks(params.get("blocks", []), previous=[]), params)


def read_update(params: Json, old: Content) -> Content:
    """New text without `blocks` removes the old blocks. With neither, they stay."""
    if len(str(params.get("text", ""))) > MAX_UPDATED_TEXT:
        raise SlackError("msg_too_long")
    if "blocks" in params:
        blocks = read_blocks(params["blocks"], previous=old.blocks)
    else:
        blocks = [] if "text" in params else old.blocks
    return _content(str(params.get("text", old.text if blocks else "")), blocks, params)


def _content(text: str, blocks: list[Json], params: Json) -> Content:
    for name in ("attachments", "markdown_text"):
        if params.get(name):
            raise invalid("invalid_arguments", f"this fake does not know {name}")
    if not text.strip() and not blocks:
        raise SlackError("no_text")
    shown = _show_text(text, params)
    if blocks:
        body = show_blocks(blocks)
        shown = Shown(body.spans, body.links + shown.links)
    return Content(text, shown, blocks)


def _show_text(text: str, params: Json) -> Shown:
    """`parse`, `link_names` and `mrkdwn` govern the top-level text alone, and for one call only."""
    if params.get("parse") == "full":
        return show_mrkdwn(escape(text), addresses=True, names=True, styles=False)
    return show_mrkdwn(
        text,
        addresses=params.get("parse") != "none",
        names=flag(params, "link_names", default=False),
        styles=flag(params, "mrkdwn", default=True),
    )
