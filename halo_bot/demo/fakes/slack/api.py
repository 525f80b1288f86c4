"""The service: its tokens and routes, and the controls that a test has over it."""

from aiohttp import web

from halo_bot.demo.fakes.chat import Tap
from halo_bot.demo.fakes.server import Call, FakeServer, Json, Reply
from halo_bot.demo.fakes.slack import payloads, wire
from halo_bot.demo.fakes.slack.channel import ChannelPhone
from halo_bot.demo.fakes.slack.interactions import Interactions
from halo_bot.demo.fakes.slack.manifest import APP_SCOPE, CHANNEL_SCOPES, SCOPES
from halo_bot.demo.fakes.slack.methods import Method, Methods
from halo_bot.demo.fakes.slack.phone import SlackPhone
from halo_bot.demo.fakes.slack.sockets import EVENT, Delivery, Envelope, Sockets
from halo_bot.demo.fakes.slack.webhooks import Webhooks
from halo_bot.demo.fakes.slack.wire import SlackError
from halo_bot.demo.fakes.slack.workspace import (
    APP_ID,
    BOT_USER_ID,
    TEAM_ID,
    Conversation,
    User,
    Workspace,
)


class Slack(FakeServer):
    """One app, installed in one workspace. Its `base_url` is `api_url`."""

    def __init__(self, rate_limits: bool = True) -> None:
        super().__init__()
        self.rate_limits = rate_limits
        self.team_id = TEAM_ID
        self.app_id = APP_ID
        self.bot_user_id = BOT_USER_ID
        self.bot_token = "xoxb-1-2-MadeUpForTheLocalStandIn"
        self.app_token = f"xapp-1-{APP_ID}-3-MadeUpForTheLocalStandIn"
        self.signing_secret = "5ec2e70123456789abcdef0123456789"
        self.scopes = set(SCOPES | CHANNEL_SCOPES)
        self.app_scopes = {APP_SCOPE}
        self.messages_tab = True
        self.edit_window_closed = False
        # The error that every edit of a message gets, by the message's id.
        self.edit_errors: dict[int, str] = {}
        # On Enterprise Grid: the organization, and its teams.
        self.enterprise_id: str | None = None
        self.enterprise_teams = {TEAM_ID}
        # False: an upload is accepted, but its file never appears.
        self.shares_files = True
        # Such as "chat.update: invalid_blocks". `calls` cannot show these, whose status is 200.
        self.refused: list[str] = []
        self.workspace = Workspace(self._announce)
        self.socket_mode = Sockets(self)
        self.webhooks = Webhooks(self)
        self.interactions = Interactions(self, self.workspace, self.refused)
        self._methods = Methods(self)
        self._phones: dict[User, SlackPhone] = {}
        self._channel_phones: dict[tuple[User, Conversation], ChannelPhone] = {}
        self._revoked: set[str] = set()

    async def __aexit__(self, *_: object) -> None:
        await self.webhooks.aclose()
        await super().__aexit__()

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/"

    @property
    def envelopes(self) -> list[Envelope]:
        """Every one that went down a socket, and so none for a payload that was lost."""
        return self.socket_mode.envelopes

    @property
    def late(self) -> list[Envelope]:
        return [envelope for envelope in self.envelopes if self.socket_mode.is_late(envelope)]

    @property
    def sockets(self) -> int:
        """How many connections the client has not closed, half-open ones included."""
        return len(self.socket_mode)

    @property
    def live_sockets(self) -> int:
        """How many connections get payloads."""
        return len(self.socket_mode.live)

    def phone(self, user_id: str, name: str, team_id: str | None = None) -> SlackPhone:
        """A person's direct messages with the app. Another `team_id` makes them an outsider."""
        user = self.workspace.add_user(user_id, name, team_id or TEAM_ID)
        return self._phones.setdefault(user, SlackPhone(self, user, self.workspace.direct(user)))

    def channel(
        self,
        channel_id: str,
        member: SlackPhone,
        title: str = "general",
        *,
        private: bool = False,
        has_bot: bool = True,
    ) -> ChannelPhone:
        """A member's view of a channel. The first call for an id creates the channel."""
        new = Conversation(channel_id, title, private, has_bot)
        self.workspace.conversations.setdefault(channel_id, new)
        place = member.user, self.workspace.join(channel_id, member.user)
        return self._channel_phones.setdefault(place, ChannelPhone(self, *place))

    def use_http(self, url: str) -> None:
        """Turn Socket Mode off, and post every payload to this request URL."""
        was_on, self.webhooks.url = not self.webhooks.url, url
        if was_on:
            self.socket_mode.turn_off()

    def use_sockets(self) -> None:
        """Turn Socket Mode on."""
        self.webhooks.url = ""

    def deliver(self, delivery: Delivery) -> None:
        """Send a new payload in the way that the app's settings say."""
        (self.webhooks if self.webhooks.url else self.socket_mode).deliver(delivery)

    def revoke(self) -> None:
        self._revoked.add(self.bot_token)

    def revoke_app_token(self) -> None:
        """The sockets that are open stay open."""
        self._revoked.add(self.app_token)

    def redeliver(self, tap: Tap) -> None:
        """Send the press again: the same payload in a new envelope or request."""
        self.interactions.deliver(tap)

    def refresh(self, reason: str = "refresh_requested") -> None:
        """Ask for new connections. The old ones get payloads until there is one."""
        self.socket_mode.refresh(reason)

    def drop_sockets(self) -> None:
        self.socket_mode.drop()

    def half_open(self) -> None:
        """The current sockets stay connected, but answer nothing again, not even a close."""
        self.socket_mode.half_open()

    async def identify(self, request: web.Request) -> tuple[str, Json]:
        route, _, rest = request.path[1:].partition("/")
        if route == "upload":
            return "upload", {"file_id": rest, "content": await wire.read_upload(request)}
        name = {"api": rest, "link": "socket", "respond": "response_url"}.get(route, request.path)
        return name, await wire.read_params(request)

    def refusal(self, code: int, reason: str | None, retry_after: int | None) -> web.Response:
        return _with_scopes(wire.error(code, reason, retry_after), self.scopes)

    async def serve(self, call: Call, request: web.Request) -> Reply:
        if request.path.startswith("/api/"):
            return self._serve_method(call, wire.read_token(request, call.params))
        match call.name:
            case "socket":
                return self.socket_mode.accept(str(call.params.get("ticket")), request)
            case "upload":
                return self._methods.upload(**call.params)
            case "response_url":
                return self.interactions.respond(request.path.rpartition("/")[2], call.params)
        return web.Response(status=404)

    def _serve_method(self, call: Call, token: str) -> web.Response:
        scopes = self.app_scopes if token == self.app_token else self.scopes
        try:
            body = {"ok": True} | self._authorize(call.name, token, scopes).run(call.params)
        except SlackError as error:
            self.refused.append(f"{call.name}: {error.reason}")
            body = {"ok": False, "error": error.reason, **error.details}
        return _with_scopes(web.json_response(body), scopes)

    def _authorize(self, name: str, token: str, scopes: set[str]) -> Method:
        if name == "apps.connections.open":
            method = Method(APP_SCOPE, self._open_connection)
            expected = self.app_token
        elif name in self._methods.by_name:
            method, expected = self._methods.by_name[name], self.bot_token
        else:
            raise SlackError("unknown_method", req_method=name)
        if not token:
            raise SlackError("not_authed")
        if token in self._revoked:
            raise SlackError("token_revoked")
        if token not in (self.bot_token, self.app_token):
            raise SlackError("invalid_auth")
        if token != expected:
            raise SlackError("not_allowed_token_type")
        if method.scope and method.scope not in scopes:
            raise SlackError("missing_scope", needed=method.scope, provided=_listed(scopes))
        return method

    def _open_connection(self, _: Json) -> Json:
        """With Socket Mode off, Slack only warns. The socket then opens, and gets no payloads."""
        warning = {"response_metadata": {"messages": ["[WARN] Socket Mode is not turned on."]}}
        return {"url": self.socket_mode.new_url()} | (warning if self.webhooks.url else {})

    def _announce(self, conversation: Conversation, event: Json) -> None:
        """Of the `message` events, the app subscribes to `message.im` alone."""
        if conversation.direct and "im:history" in self.scopes:
            self.deliver(Delivery(EVENT, payloads.direct_message(conversation, event)))
        self.changed()


def _with_scopes(response: web.Response, scopes: set[str]) -> web.Response:
    response.headers["x-oauth-scopes"] = _listed(scopes)
    return response


def _listed(scopes: set[str]) -> str:
    return ",".join(sorted(scopes))
