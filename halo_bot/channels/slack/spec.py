"""The `NetworkSpec` of Slack: its tokens, app manifest, set-up guide and API address."""

import json
import re
from collections.abc import Mapping
from functools import partial
from urllib.parse import quote

from halo_bot.channels.slack.constants import (
    ACCESS_EVENTS,
    COMMAND,
    MOVE_EVENT,
    NETWORK,
    ROOM_SCOPES,
    SCOPES,
    TITLE,
)
from halo_bot.core.channel import COMMANDS, Channel, Credential, NetworkSpec, webhook_path
from halo_bot.core.errors import HaloError
from halo_bot.core.json_types import Json

BOT_TOKEN, APP_TOKEN = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"
SIGNING_SECRET = "SLACK_SIGNING_SECRET"
COMMAND_VARIABLE = "SLACK_COMMAND"
_KINDS = {"xoxb": "bot token", "xapp": "app-level token", "xoxp": "user token"}


def clean_token(kind: str, pasted: str) -> str:
    """Returns the token in `pasted` that starts with `kind`, or raises `HaloError`."""
    if re.search(r"xoxe[.-]", pasted):
        raise HaloError(
            "That token (xoxe…) is from an app with token rotation, so it stops working within 12 "
            "hours, and the bot cannot renew it. Use an app without token rotation."
        )
    tokens = {found[:4]: found for found in re.findall(r"x\w{3}-[\w-]{10,}", pasted, re.ASCII)}
    if kind in tokens:
        return str(tokens[kind])
    wanted = f"Slack's {_KINDS[kind]}, which starts {kind}-"
    if other := next((other for other in _KINDS if other in tokens), None):
        swapped = "" if other == "xoxp" else " The two tokens may be swapped."
        raise HaloError(f"That is the {_KINDS[other]} ({other}-).{swapped} Give {wanted}.")
    raise HaloError(f"That is not {wanted}.")


def _clean_command(typed: str) -> str:
    name = typed.lower().removeprefix("/")
    # Slack allows 32 characters, the slash included.
    if not re.fullmatch(r"[a-z0-9_-]{1,31}", name):
        raise HaloError(
            f"{COMMAND_VARIABLE} is not a command's name. Write it like /halo-ada, with at most 31 "
            "letters, digits, hyphens and underscores."
        )
    return f"/{name}"


def _checked_secret(typed: str) -> str:
    if not re.fullmatch(r"(?!xox|xapp)[!-~]*", typed):
        raise HaloError(
            f"{SIGNING_SECRET} is not a signing secret. In the app's settings, under Basic "
            "Information, press Show beside Signing Secret, and copy that."
        )
    return typed


def _manifest(command: str, webhook_url: str) -> Json:
    """Returns the manifest of an app that posts to `webhook_url`, or without one uses a socket."""
    request_url = {"request_url": webhook_url} if webhook_url else {}
    return {
        "display_information": {
            "name": "Halo",
            "description": "Your agents' questions, with buttons.",
        },
        "features": {
            "bot_user": {"display_name": "Halo"},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
            "slash_commands": [
                {
                    "command": command,
                    "description": "Talk to Halo",
                    "usage_hint": "|".join(COMMANDS),
                    **({"url": webhook_url} if webhook_url else {}),
                }
            ],
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, *ROOM_SCOPES]}},
        "settings": {
            "socket_mode_enabled": not webhook_url,
            "interactivity": {"is_enabled": True, **request_url},
            "event_subscriptions": {
                "bot_events": ["message.im", *ACCESS_EVENTS, MOVE_EVENT],
                **request_url,
            },
        },
    }


def _create_app_link(command: str, webhook_url: str = "") -> str:
    manifest = json.dumps(_manifest(command, webhook_url), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(manifest, safe='')}"


def _guide(command: str, webhook_url: str, signing_secret: str) -> tuple[str, ...]:
    steps = (
        "1. Open this link, pick your workspace, and create the app. It is all filled in.",
        _create_app_link(command, webhook_url if signing_secret else ""),
        "2. Under Install App, install it, and copy the Bot User OAuth Token (xoxb-…).",
    )
    if signing_secret:
        return (
            *steps,
            f"If {SIGNING_SECRET} is from an app that you made with this link, skip step 1.",
            "Once the bot runs with the token, verify the Request URL under Event Subscriptions.",
        )
    # An app has no signing secret until it exists, so its link must be shown without one.
    over_http = (
        "That app uses a socket. For one that posts to HALO_PUBLIC_URL, use this link instead,",
        f"set {SIGNING_SECRET} to the secret under Basic Information, and run this again.",
        _create_app_link(command, webhook_url),
    )
    return (
        *steps,
        "3. Under Basic Information, App-Level Tokens, generate a token with the scope",
        "   connections:write, and copy that (xapp-…).",
        *(over_http if webhook_url else ()),
    )


def _open(
    command: str, webhook_url: str, signing_secret: str, credentials: Mapping[str, str], url: str
) -> Channel:
    from halo_bot.channels.slack.channel import SlackChannel

    bot_token, app_token = credentials[BOT_TOKEN], credentials.get(APP_TOKEN, "")
    return SlackChannel(bot_token, app_token, url, command, webhook_url, signing_secret)


def spec_for(values: Mapping[str, str]) -> NetworkSpec:
    """Returns Slack's spec, with the slash command and the webhook that these settings name."""
    command = _clean_command(values.get(COMMAND_VARIABLE, COMMAND))
    public_url = values.get("HALO_PUBLIC_URL", "")
    possible_url = public_url and public_url + webhook_path(NETWORK)
    secret = public_url and _checked_secret(values.get(SIGNING_SECRET, ""))
    webhook_url = secret and possible_url
    bot_token = Credential(BOT_TOKEN, "Bot token, xoxb-…", partial(clean_token, "xoxb"))
    app_token = Credential(APP_TOKEN, "App-level token, xapp-…", partial(clean_token, "xapp"))
    return NetworkSpec(
        network=NETWORK,
        title=TITLE,
        guide=_guide(command, possible_url, secret),
        credentials=(bot_token,) if webhook_url else (bot_token, app_token),
        optional_credentials=(app_token,) if webhook_url else (),
        url_variable="SLACK_API_URL",
        default_url="https://slack.com/api",
        open=partial(_open, command, webhook_url, secret),
        webhook_url=webhook_url,
    )


SPEC = spec_for({})
CREATE_APP_LINK = _create_app_link(COMMAND)
