"""Pairing: a one-time code, shown at the terminal and sent from the chat, ties the two together."""

import secrets

from halo_bot.core import replies
from halo_bot.core.channel import Sender
from halo_bot.core.chat import CODE_ALPHABET, CODE_LENGTH, MOST_GUESSES, Chat, Level, code_hash
from halo_bot.core.ids import Person
from halo_bot.store import chats, copies, outbox, questions
from halo_bot.store.database import Tx


def new_code() -> str:
    return "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))


def attempt(tx: Tx, sender: Sender, typed: str, prefix: str) -> None:
    """Pairs the sender's chat if the code is live. An account that is shut out gets no reply."""
    chat = chats.of_sender(tx, sender) or chats.add(tx, sender)
    if chats.wrong_guesses(tx, chat.id) >= MOST_GUESSES:
        return
    hashed = code_hash(typed)
    code = chats.find_code(tx, hashed, sender.network)
    if code and code.used_by == chat.id and chat.person == code.person:
        outbox.add(tx, chat.id, replies.ALREADY_PAIRED)
    elif code is None or code.used_by is not None or code.expires_at <= tx.now:
        chats.count_wrong_guess(tx, chat.id)
        outbox.add(tx, chat.id, replies.wrong_code(MOST_GUESSES - chats.wrong_guesses(tx, chat.id)))
    elif chat.person not in (None, code.person):
        outbox.add(tx, chat.id, replies.PAIRED_TO_ANOTHER)
    else:
        chats.use_code(tx, hashed, chat.id)
        _pair(tx, chat, code.person, sender.name)
        outbox.add(tx, chat.id, replies.welcome(prefix))


def _pair(tx: Tx, chat: Chat, person: Person, name: str) -> None:
    old = chats.on_network(tx, person, chat.network)
    if old and old.id != chat.id:
        unpair(tx, old)
    chats.pair(tx, chat.id, person, name, old.level if old else Level.MILESTONES)
    for question in questions.live_for(tx, person):
        if question.needs_attention:
            copies.ensure(tx, question.id, chat.id, person)


def unpair(tx: Tx, chat: Chat) -> None:
    """Its buttons stop working at once, and are then edited away."""
    chats.unpair(tx, chat.id)
    outbox.clear(tx, chat.id)
    copies.outdate_chat(tx, chat.id)
    outbox.add(tx, chat.id, replies.UNPAIRED)
