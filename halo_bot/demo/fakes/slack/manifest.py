"""The app manifest: what Slack refuses, and what an app that works by direct message needs."""

import re

from halo_bot.demo.fakes.server import Json
from halo_bot.demo.fakes.slack.schema import anything, array, boolean, one_of, record, string

SCOPES = frozenset(
    {"chat:write", "commands", "files:write", "im:history", "im:write", "users:read"}
)
# An app that was created before rooms existed lacks these.
CHANNEL_SCOPES = frozenset({"channels:read", "groups:read"})
APP_SCOPE = "connections:write"

_RESERVED = """
    active apps archive away call collapse dm dnd expand feed feedback huddle invite join kick leave
    me msg mute open prefs remind remove rename search shortcuts shrug status topic who
"""
_EVENT_SCOPES = {
    "app_mention": "app_mentions:read",
    "channel_archive": "channels:read",
    "channel_deleted": "channels:read",
    "channel_id_changed": "channels:read",
    "channel_left": "channels:read",
    "channel_unarchive": "channels:read",
    "file_shared": "files:read",
    "group_archive": "groups:read",
    "group_deleted": "groups:read",
    "group_left": "groups:read",
    "group_unarchive": "groups:read",
    "member_joined_channel": "channels:read",
    "message.channels": "channels:history",
    "message.groups": "groups:history",
    "message.im": "im:history",
    "message.mpim": "mpim:history",
    "reaction_added": "reactions:read",
}

_DISPLAY = record(
    {"name": string(35)},
    description=string(140),
    long_description=string(4000, least=175),
    background_color=string(7, least=4),
)
_COMMAND = record(
    {"command": string(32), "description": string(2000)},
    usage_hint=string(1000),
    should_escape=boolean,
    url=string(3000),
)
_FEATURES = record(
    {
        "bot_user": record({"display_name": string(80)}, always_online=boolean),
        "slash_commands": array(_COMMAND, most=50, unique="command"),
        "app_home": record(
            {"messages_tab_enabled": one_of(True), "messages_tab_read_only_enabled": one_of(False)},
            home_tab_enabled=boolean,
        ),
    }
)
_SETTINGS = record(
    {
        "socket_mode_enabled": boolean,
        "interactivity": record({"is_enabled": one_of(True)}, request_url=string(3000)),
        "event_subscriptions": record(
            {"bot_events": array(string(50), most=100)}, request_url=string(3000)
        ),
    },
    org_deploy_enabled=boolean,
    token_rotation_enabled=boolean,
    is_hosted=boolean,
)
_MANIFEST = record(
    {
        "display_information": _DISPLAY,
        "features": _FEATURES,
        "oauth_config": record({"scopes": record({"bot": array(string(50))})}),
        "settings": _SETTINGS,
    },
    _metadata=anything,
)


def check_manifest(manifest: Json) -> None:
    """Raise `ValueError`, naming the first thing that is wrong or missing."""
    _MANIFEST(manifest, "")
    for command in (entry["command"] for entry in manifest["features"]["slash_commands"]):
        if not re.fullmatch(r"/[a-z0-9_-]+", command):
            raise ValueError(f"{command} is not a valid name for a command")
        if command[1:] in _RESERVED.split():
            raise ValueError(f"{command} is reserved")

    if not manifest["settings"]["socket_mode_enabled"]:
        _check_request_urls(manifest)

    scopes = set(manifest["oauth_config"]["scopes"]["bot"])
    events = manifest["settings"]["event_subscriptions"]["bot_events"]
    for event in events:
        if (needed := _EVENT_SCOPES.get(event)) and needed not in scopes:
            raise ValueError(f"the event {event} needs the scope {needed}")
    if "message.im" not in events:
        raise ValueError("the event message.im is missing")
    if missing := SCOPES - scopes:
        raise ValueError(f"scopes are missing: {', '.join(sorted(missing))}")
    if APP_SCOPE in scopes:
        raise ValueError(f"{APP_SCOPE} belongs to the app-level token, not to the bot")


def _check_request_urls(manifest: Json) -> None:
    urls = {entry["command"]: entry.get("url") for entry in manifest["features"]["slash_commands"]}
    for name in ("interactivity", "event_subscriptions"):
        urls[name] = manifest["settings"][name].get("request_url")
    for name, url in urls.items():
        if not (url or "").startswith("https://"):
            raise ValueError(f"{name} needs an https request URL, or socket_mode_enabled")
