"""Watches the chats on one network: which copies they have, and which the bot can know of."""

import sys
import time
from collections import defaultdict
from contextlib import contextmanager

from tests.e2e.faults.injector import intercept
from tests.e2e.faults.record import Copy
from tests.e2e.faults.script import NAME
from tests.e2e.faults.team import chat_id


class Chats:
    def __init__(self, network, phones, questions, injector):
        self.network = network
        self.title = network.title
        self.phones = phones
        self._questions = questions
        self._injector = injector
        self._delivery_calls = (network.send_call, network.edit_call, network.file_call)
        self._arrived = defaultdict(set)  # lines of text, by question and person
        self._carded = set()
        self._owners = {chat_id(phone): person for person, phone in phones.items()}
        self._last_calls = {}  # by chat
        self._calls_in_block = None
        # Calls by their `id`. Each is kept, so that no other gets its id.
        self._replied, self._maybe_unstored = {}, {}
        self._serve, network.service.serve = network.service.serve, self._serve_and_watch
        intercept(network.service, self._choose, self._on_reply)

    @contextmanager
    def losing_last_replies(self, *, whole_block):
        """For a block in which the leader loses its life or its database.

        A chat's calls go one at a time, each stored before the next leaves. So only the reply to
        the very last can be lost. If another leader can start within the block, then any call
        since the block's start, or the one before those, may be the old leader's last.
        """
        self._calls_in_block = list(self._last_calls.values())
        yield
        lost = self._calls_in_block if whole_block else self._last_calls.values()
        self._maybe_unstored |= {id(call): call for call in lost}
        self._calls_in_block = None

    def was_confirmed(self, copy):
        """Whether the reply to its send reached a bot that lived to store it."""
        return id(copy.sent_by) in self._replied and id(copy.sent_by) not in self._maybe_unstored

    def may_be_unknown(self, copy):
        """Whether the bot can be excused for not knowing where this copy is."""
        return not (
            self.was_confirmed(copy)
            or copy.message.edits
            or any(press.tap.acknowledged for press in copy.presses)
        )

    def _on_reply(self, call):
        if call.name == self.network.send_call:
            self._replied[id(call)] = call

    def _question_in(self, text):
        found = NAME.search(text)
        return found and self._questions[found[0]]

    def _choose(self, call):
        if call.name in self._delivery_calls:
            self._last_calls[_chat_of(call)] = call
            if self._calls_in_block is not None:
                self._calls_in_block.append(call)
        text, planned = str(call.params), None
        question = self._question_in(text)
        if question and _is_card(text) and question not in self._carded:
            self._carded.add(question)
            planned = question.plan.first_card
        fault, title = self._injector.fault_for(call.name, planned)
        if question and fault:
            question.record.note(f"{self.title} {call.name}: {title}")
        return fault

    async def _serve_and_watch(self, call, request):
        if call.name not in self._delivery_calls:
            return await self._serve(call, request)
        question = self._question_in(str(call.params))
        copies = question.record.copies_in(self.title) if question else []
        edits = [copy.message.edits for copy in copies]
        person = self._owners[_chat_of(call)]
        messages = self.phones[person].messages
        count = len(messages)
        reply = await self._serve(call, request)
        for message in messages[count:]:
            self._arrive(person, message, call)
        for copy, before in zip(copies, edits, strict=True):
            if copy.message.edits != before:
                copy.feet.append((time.time(), copy.foot))
                question.record.note(f"{copy} now shows {copy.foot!r} {list(copy.buttons)}")
        return reply

    def _arrive(self, person, message, call):
        text = message.file.content.decode() if message.file else message.text
        if not (question := self._question_in(text)):
            return
        arrived = self._arrived[question, person]
        arrived.update(map(sys.intern, "\n".join(message.quoted or [text]).splitlines()))
        if message.file or not _is_card(text):
            question.record.note(f"{self.title} message {message.id} arrives, and is no card")
            return
        whole, reminder = arrived.issuperset(question.lines), "Reminder" in text
        copy = Copy(self.title, person, message, call, whole, reminder)
        copy.feet.append((time.time(), copy.foot))
        question.record.copies.append(copy)
        question.record.note(f"{copy} arrives, showing {copy.foot!r} {list(copy.buttons)}")


def _chat_of(call):
    [chat] = (
        call.params[key] for key in ("chat_id", "channel", "channel_id") if key in call.params
    )
    return str(chat)


def _is_card(text):
    return "asked by" in text and "Continues below." not in text
