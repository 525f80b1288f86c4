"""Slack's tokens, the name of its slash command, and typed commands."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from halo_bot.channels.slack.typed_commands import parse_typed_command
from halo_bot.core.errors import HaloError
from halo_bot.demo.fakes.slack.manifest import check_manifest
from halo_bot.settings import load_settings

PUBLIC = {"HALO_PUBLIC_URL": "https://example.com/halo/"}
SECRET = {"SLACK_SIGNING_SECRET": " '0123456789abcdef' "}
WEBHOOK = "https://example.com/halo/webhooks/slack"


def manifests_in(spec):
    links = (line for line in spec.guide if line.startswith("https://"))
    return [json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) for link in links]


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("SLACK_BOT_TOKEN", "xoxe.xoxb-1-MadeUpForThisTest", "rotation, so it stops working"),
        ("SLACK_BOT_TOKEN", " 'xoxe-1-MadeUpForThisTest'", "rotation, so it stops working"),
        ("SLACK_COMMAND", "/halo ada", "is not a command's name"),
        ("SLACK_COMMAND", "a" * 32, "at most 31"),
        ("SLACK_SIGNING_SECRET", "xapp-1-MadeUpForThisTest", "is not a signing secret"),
        ("SLACK_SIGNING_SECRET", "••••••••••", "press Show"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(tmp_path, variable, value, cause):
    with pytest.raises(HaloError, match=f"{variable}.*{cause}"):
        load_settings({"HALO_HOME": str(tmp_path), variable: value} | PUBLIC)


@pytest.mark.parametrize("typed", ["/halo-ada", " 'Halo-Ada' "])
def test_the_manifest_has_the_chosen_command(tmp_path, typed):
    spec = load_settings({"HALO_HOME": str(tmp_path), "SLACK_COMMAND": typed}).networks["slack"]
    (manifest,) = manifests_in(spec)
    check_manifest(manifest)
    assert [entry["command"] for entry in manifest["features"]["slash_commands"]] == ["/halo-ada"]


@pytest.mark.parametrize(
    ("given", "request_urls", "needed"),
    [
        ({}, [None], "SLACK_BOT_TOKEN and SLACK_APP_TOKEN"),
        (SECRET, [None], "SLACK_BOT_TOKEN and SLACK_APP_TOKEN"),
        (PUBLIC, [None, WEBHOOK], "SLACK_BOT_TOKEN and SLACK_APP_TOKEN"),
        (PUBLIC | SECRET, [WEBHOOK], "SLACK_BOT_TOKEN"),
    ],
)
def test_the_manifest_and_the_tokens_follow_the_mode(tmp_path, given, request_urls, needed):
    spec = load_settings({"HALO_HOME": str(tmp_path)} | given).networks["slack"]
    assert spec.variables == needed
    for manifest, url in zip(manifests_in(spec), request_urls, strict=True):
        check_manifest(manifest)
        assert manifest["settings"]["socket_mode_enabled"] == (url is None)
        assert manifest["settings"]["interactivity"].get("request_url") == url
        assert manifest["settings"]["event_subscriptions"].get("request_url") == url
        assert manifest["features"]["slash_commands"][0].get("url") == url


@pytest.mark.parametrize(
    ("text", "name", "argument"),
    [
        ("Status.", "status", ""),
        (" /unmute\n", "unmute", ""),
        ("`/halo-ada mute 2 hours`", "mute", "2 hours"),
        ("halo pair ABCDEFGH2345", "pair", "ABCDEFGH2345"),
        *((text, "", "") for text in ("", "halo", "yes", "approve", "help me", "the status")),
        *((text, "", "") for text in ("mute the alarms", "pair programming", "status\nruns")),
    ],
)
def test_a_message_is_a_command_only_as_a_whole(text, name, argument):
    assert parse_typed_command(text, "/halo-ada") == (name, argument)
