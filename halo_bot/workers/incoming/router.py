"""Routes the presses and commands that a channel receives. A stranger can only try to pair."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from halo_bot.cards.rooms import CANNOT_MUTE
from halo_bot.cards.status import toast
from halo_bot.core.channel import (
    COMMANDS,
    PAIR,
    Channel,
    ChannelError,
    Command,
    Press,
    Role,
    RoomAccess,
    RoomCommand,
    RoomEvent,
    RoomMoved,
    RoomPress,
    Sender,
)
from halo_bot.core.chat import Chat
from halo_bot.core.grants import REVOKE_PREFIX
from halo_bot.core.health import network_component
from halo_bot.core.press import ACCEPT
from halo_bot.runtime.context import WorkerContext
from halo_bot.runtime.rate_limiter import RateLimiter
from halo_bot.runtime.supervisor import describe_error
from halo_bot.services import pairing, rooms
from halo_bot.services.grant_lists import revoke_pressed
from halo_bot.services.room_voting import RoomPressResult, record_room_press
from halo_bot.services.voting import PressResult, record_press
from halo_bot.store import chats, outbox, questions, seen_updates, status_requests, webhooks
from halo_bot.store.database import DatabaseError, Tx
from halo_bot.store.signals import QuestionChanged
from halo_bot.workers.incoming.commands import MUTE_COMMANDS, STATUS_COMMANDS, run_command

log = logging.getLogger(__name__)
T = TypeVar("T")
U = TypeVar("U")
# Replies go ahead of questions, so a flood of messages must not earn a flood of replies.
COMMAND_BURST = 20
COMMANDS_PER_SECOND = 1 / 3


class IncomingRouter:
    """The `Receiver` of one channel. It needs only the database, so any process can have one."""

    def __init__(self, context: WorkerContext, channel: Channel, role: Role) -> None:
        self.channel = channel
        self.role = role
        self._context = context
        self._limiter = RateLimiter(COMMANDS_PER_SECOND, burst=COMMAND_BURST)

    def listening(self) -> None:
        self._context.health.report(network_component(self.channel.title))

    async def claim_webhook(self, url: str) -> str:
        return await self._context.database.run(webhooks.claim, url)

    async def webhook_salt(self, url: str) -> str | None:
        return await self._context.database.run(webhooks.salt_of, url)

    async def on_press(self, press: Press, update_id: str = "") -> None:
        if result := await self._store(update_id, self._apply_press, press):
            self._in_background(partial(self._confirm, press, result))

    async def on_command(self, command: Command, update_id: str = "") -> None:
        await self._store(update_id, self._apply_command, command)

    async def on_room_event(self, event: RoomEvent, update_id: str = "") -> None:
        result = await self._store(update_id, self._apply_room_event, event)
        if result and isinstance(event, RoomPress):
            self._in_background(partial(self._tell_presser, event, result))

    async def _store(self, update_id: str, apply: Callable[[Tx, U], T], update: U) -> T | None:
        """Applies an update in one transaction with the record of its id, unless that was seen.

        It logs and drops any error but the database's. What raises here is delivered again, which
        helps only if the database was at fault. Anything else would fail for ever, and keep every
        later press waiting behind it.
        """

        def apply_if_new(tx: Tx) -> T | None:
            is_new = not update_id or seen_updates.add(tx, self.channel.network, update_id)
            return apply(tx, update) if is_new else None

        try:
            return await self._context.database.run(apply_if_new)
        except DatabaseError:
            raise
        except Exception as error:
            log.error("Something that a chat sent was skipped: %s", describe_error(error))
            return None

    def _apply_press(self, tx: Tx, press: Press) -> PressResult:
        if press.action == ACCEPT:
            return pairing.accept(tx, press, self.channel.command_prefix)
        if press.action.startswith(REVOKE_PREFIX):
            return revoke_pressed(tx, press, self.channel.command_prefix)
        return record_press(tx, press, self.channel.title)

    def _apply_command(self, tx: Tx, command: Command) -> None:
        if command.name == PAIR:
            pairing.attempt(tx, command.sender, command.argument, self.channel.command_prefix)
        else:
            self._obey(tx, chats.of_sender(tx, command.sender), command)

    def _obey(self, tx: Tx, chat: Chat | None, command: Command) -> None:
        """Runs a command for a private chat, if that is paired."""
        if chat is None or chat.person is None or not self._may_reply(chat):
            return
        if command.name in STATUS_COMMANDS:
            status_requests.add(tx, chat.id, command.name)
        else:
            run_command(tx, chat, chat.person, command, self.channel.command_prefix)

    def _may_reply(self, chat: Chat) -> bool:
        return self._limiter.try_acquire(chat.id, self._context.clock.monotonic())

    def _apply_room_event(self, tx: Tx, event: RoomEvent) -> RoomPressResult | None:
        match event:
            case RoomPress():
                return record_room_press(tx, event, self.channel.title)
            case RoomCommand() if event.name == PAIR:
                rooms.attempt(tx, event)
            case RoomCommand() if event.name in COMMANDS:
                self._obey_in_private(tx, event)
            case RoomAccess():
                rooms.record_access(tx, event)
            case RoomMoved():
                rooms.move(tx, event.chat, event.new_address)
        return None

    def _obey_in_private(self, tx: Tx, command: RoomCommand) -> None:
        """Replies to a room's command in the sender's private chat, since replies are personal.

        A mute is refused, since whoever sends one in a room may mean the room.
        """
        chat = rooms.private_chat_for(tx, command)
        if chat is None:
            return
        if command.name not in MUTE_COMMANDS:
            sender = Sender(chat.network, chat.account, chat.address, chat.name)
            self._obey(tx, chat, Command(sender, command.name, command.argument))
        elif self._may_reply(chat):
            outbox.add(tx, chat.id, CANNOT_MUTE)

    async def _tell_presser(self, press: RoomPress, result: RoomPressResult) -> None:
        channel = self.channel
        tell = channel.lead_to_private_chat if result.continues_in_private else channel.tell_presser
        try:
            await tell(press, result.message)
        except ChannelError as error:
            log.debug("A press in a room went unconfirmed: %s", error)

    async def _confirm(self, press: Press, result: PressResult) -> None:
        """Shows the presser a toast. The press stands even if that fails.

        After a decision it first waits briefly for the answer to be posted, to tell the result.
        """
        database, message = self._context.database, result.toast
        try:
            if (decided := result.decided) is not None:
                title, fields = self.channel.title, {"question": decided}
                log.info("Question %s was decided in %s", decided, title, extra=fields)
                with database.signals.event_for(QuestionChanged(decided)) as changed:
                    await self._context.clock.sleep(result.delay, changed)
                message = message or toast(await database.run(questions.get, decided), counted=True)
            await self.channel.toast(press, message, counted=result.counted)
        except (ChannelError, DatabaseError) as error:
            log.debug("A press went unconfirmed: %s", error)

    def _in_background(self, work: Callable[[], Awaitable[None]]) -> None:
        """Starts work that waits on a network, so that the next press does not wait for it."""

        async def logged() -> None:
            try:
                await work()
            except Exception as error:
                log.warning("A reply was not made: %s", describe_error(error))

        task = logged()
        try:
            self._context.group.create_task(task)
        except RuntimeError:  # the bot is stopping, and what had to be stored is stored
            task.close()
