"""Parses Telegram's updates into presses, commands and the events of groups."""

import logging
import re
from dataclasses import dataclass

from telegram import (
    Bot,
    CallbackQuery,
    Chat,
    ChatMember,
    ChatMemberUpdated,
    InaccessibleMessage,
    Message,
    Update,
    User,
)

from halo_bot.channels.telegram.constants import (
    CANNOT_POST,
    NETWORK,
    NOT_IN_GROUP,
    OPEN_CHAT_PARAMETER,
)
from halo_bot.core.channel import (
    PAIR,
    Command,
    Incoming,
    Member,
    Press,
    RoomAccess,
    RoomCommand,
    RoomEvent,
    RoomMoved,
    RoomPress,
    Sender,
    SharedChat,
    parse_button_data,
)
from halo_bot.core.ids import Account, Address, MessageRef
from halo_bot.core.json_types import Json
from halo_bot.core.text import safe_line

log = logging.getLogger(__name__)
UPDATE_TYPES = (Update.MESSAGE, Update.CALLBACK_QUERY, Update.MY_CHAT_MEMBER)
_COMMAND = re.compile(r"\s*/(?P<name>\w+)(?:@(?P<bot>\w+))?(?:\s+(?P<argument>.*))?", re.DOTALL)
_GROUPS = (Chat.GROUP, Chat.SUPERGROUP)


def address(bot_id: int | str, chat_id: int) -> Address:
    """Returns the address of a chat, which includes the bot's id.

    A person's chat has the same id with every bot, but its message ids differ from bot to bot.
    """
    return Address(f"{bot_id}/{chat_id}")


@dataclass(frozen=True)
class ParsedUpdate:
    event: Incoming | None
    unique_id: str
    sent_at: float | None  # by Telegram's clock; a press does not say


def parse_update(data: Json, bot: Bot, me: User) -> ParsedUpdate | None:
    """Returns what an update means to the bot `me`, or logs that it cannot be read.

    Confirm it either way. Otherwise it comes back for a day, ahead of the later updates.
    """
    try:
        update = _to_update(data, bot)
        return ParsedUpdate(_event(update, me), _unique_id(update, me), _sent_at(update))
    except Exception as error:
        log.warning("An update from Telegram could not be read: %s", type(error).__name__)
        return None


def _to_update(data: Json, bot: Bot) -> Update:
    """Builds an update from its JSON. A press gets only the fields that `_press` reads.

    The rest, above all the card that was pressed, takes several times as long to build.
    """
    if not ((query := data.get("callback_query")) and (card := query.get("message"))):
        return Update.de_json(data, bot)
    chat, user = card["chat"], query["from"]
    press = CallbackQuery(
        query["id"],
        User(
            user["id"],
            user["first_name"],
            user["is_bot"],
            last_name=user.get("last_name"),
            username=user.get("username"),
        ),
        chat_instance="",
        message=InaccessibleMessage(
            Chat(chat["id"], chat["type"], chat.get("title")), card["message_id"]
        ),
        data=query.get("data"),
    )
    return Update(data["update_id"], callback_query=press)


def _event(update: Update, bot: User) -> Incoming | None:
    if update.callback_query:
        return _press(update.callback_query, bot)
    if (change := update.my_chat_member) and change.chat.type in _GROUPS:
        return RoomAccess(_shared_chat(change.chat, bot), _access_problem(change))
    if message := update.message:
        in_group = message.chat.type in _GROUPS
        return _group_message(message, bot) if in_group else _private_message(message, bot)
    return None


def _sent_at(update: Update) -> float | None:
    event = update.message or update.my_chat_member
    return event.date.timestamp() if event else None


def _unique_id(update: Update, bot: User) -> str:
    """Returns what tells this update from every other, and is the same when it comes again.

    `update_id` alone does not: each bot counts its own, and from a random one after a quiet week.
    """
    if update.callback_query:
        return f"{bot.id}/press/{update.callback_query.id}"
    if message := update.message:
        return f"{bot.id}/message/{message.chat.id}/{message.message_id}/{_sent_at(update)}"
    return f"{bot.id}/update/{update.update_id}/{_sent_at(update)}"


def _press(query: CallbackQuery, bot: User) -> Press | RoomPress | None:
    # A press on a deleted message still has the chat and the message's id, which is all we use.
    if not query.message:
        return None
    chat, message = query.message.chat, MessageRef(str(query.message.message_id))
    token, action = parse_button_data(query.data or "")
    if chat.type in _GROUPS and (member := _member(query.from_user)):
        return RoomPress(query.id, _shared_chat(chat, bot), member, message, token, action)
    sender = _sender(query.from_user, chat, bot)
    return Press(query.id, sender, message, token, action) if sender else None


def _private_message(message: Message, bot: User) -> Command | None:
    if not (sender := _sender(message.from_user, message.chat, bot)):
        return None
    if not (found := _find_command(message)):
        return Command(sender, "")
    name, argument = _name_and_argument(found)
    if (name, argument) == (PAIR, OPEN_CHAT_PARAMETER):
        return None
    return Command(sender, name, argument, message.date.timestamp())


def _group_message(message: Message, bot: User) -> RoomEvent | None:
    chat = _shared_chat(message.chat, bot)
    if message.migrate_to_chat_id:
        return RoomMoved(chat, address(bot.id, message.migrate_to_chat_id))
    if message.migrate_from_chat_id:
        old = SharedChat(NETWORK, address(bot.id, message.migrate_from_chat_id), chat.title)
        return RoomMoved(old, chat.address)

    # An anonymous admin, or someone who writes as a channel, has a user that many people share.
    member = None if message.sender_chat else _member(message.from_user)
    if not (member and (found := _find_command(message))):
        return None
    # A bot that is an admin, or has privacy mode off, also gets the commands for other bots.
    if found["bot"] and found["bot"].lower() != (bot.username or "").lower():
        return None
    # Outside a forum, a reply has a thread's id too.
    topic = str(message.message_thread_id) if message.is_topic_message else ""
    return RoomCommand(chat, member, *_name_and_argument(found), topic)


def _access_problem(change: ChatMemberUpdated) -> str:
    bot = change.new_chat_member
    if bot.status in (ChatMember.LEFT, ChatMember.BANNED) or not getattr(bot, "is_member", True):
        return NOT_IN_GROUP
    return "" if getattr(bot, "can_send_messages", True) else CANNOT_POST


def _find_command(message: Message) -> re.Match[str] | None:
    return None if message.forward_origin else _COMMAND.fullmatch(message.text or "")


def _name_and_argument(command: re.Match[str]) -> tuple[str, str]:
    name, argument = command["name"].lower(), (command["argument"] or "").strip()
    if name == "start":
        name = PAIR if argument else "help"
    return name, argument


def _shared_chat(chat: Chat, bot: User) -> SharedChat:
    return SharedChat(NETWORK, address(bot.id, chat.id), safe_line(chat.title or "", 60))


def _member(user: User | None) -> Member | None:
    if user is None or user.is_bot:
        return None
    name = safe_line(user.full_name, 40) + (f" (@{user.username})" if user.username else "")
    return Member(Account(str(user.id)), name)


def _sender(user: User | None, chat: Chat, bot: User) -> Sender | None:
    member = _member(user)
    if member is None or chat.type != Chat.PRIVATE or member.account != str(chat.id):
        return None
    return Sender(NETWORK, member.account, address(bot.id, chat.id), member.name)
