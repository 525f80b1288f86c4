"""Loads the settings from the environment and an env file.

Saved tokens and logins are not included; `credentials.resolve` adds them.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from halo_bot.channels.slack import spec as slack
from halo_bot.channels.telegram import spec as telegram
from halo_bot.core.channel import NetworkSpec
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import Network
from halo_bot.core.user_input import base_url, public_url, strip_quotes
from halo_bot.environment import DEFAULT_PORT, home_of, read_environment
from halo_bot.http_options import HttpOptions
from halo_bot.lagrange.login import clean_key, halo_state_path

TELEGRAM, SLACK = telegram.SPEC, slack.SPEC
NETWORKS: dict[Network, NetworkSpec] = {spec.network: spec for spec in (TELEGRAM, SLACK)}
LOG_LEVELS = ("debug", "info", "warning", "error")


@dataclass(frozen=True, repr=False)
class Settings:
    home: Path
    database_url: str | None = None
    secret: str | None = None
    port: int = DEFAULT_PORT
    log_level: str = "info"
    always_denied: tuple[str, ...] = ()
    policy_file: Path | None = None  # only if HALO_POLICY names one
    on_heroku: bool = False
    lagrange_server: str | None = None
    lagrange_key: str | None = None
    halo_state: Path | None = None
    # Chat networks' tokens and API addresses, by the names of their variables.
    credentials: Mapping[str, str] = field(default_factory=dict)
    urls: Mapping[str, str] = field(default_factory=dict)
    # `NETWORKS`, adjusted to settings such as the name of Slack's command.
    networks: Mapping[Network, NetworkSpec] = field(default_factory=NETWORKS.copy)
    http: HttpOptions = field(default_factory=HttpOptions)
    public_url: str = ""  # set in webhook mode
    slack_signing_secret: str | None = None

    @property
    def policy_path(self) -> Path:
        return self.policy_file or self.home / "policy.toml"

    @property
    def protected_folders(self) -> tuple[str, ...]:
        """The bot's own files. No grant or allow rule covers edits in a project that holds one."""
        policy = self.policy_path
        return tuple(map(str, (self.home.resolve(), policy, policy.resolve())))


def load_settings(environment: Mapping[str, str], env_file: Path | None = None) -> Settings:
    values = read_environment(environment, env_file)
    server, key = values.get("LAGRANGE_SERVER"), values.get("LAGRANGE_KEY")
    policy = values.get("HALO_POLICY")
    if public := values.get("HALO_PUBLIC_URL", ""):
        public = values["HALO_PUBLIC_URL"] = public_url(public, "HALO_PUBLIC_URL")
    return Settings(
        home=home_of(values),
        database_url=_database_url(values),
        secret=values.get("HALO_SECRET"),
        port=_port(values.get("PORT", str(DEFAULT_PORT))),
        log_level=_log_level(values.get("HALO_LOG_LEVEL", "info")),
        always_denied=tuple(
            filter(None, map(strip_quotes, values.get("HALO_DENY", "").lower().split(",")))
        ),
        policy_file=Path(policy).expanduser().absolute() if policy else None,
        on_heroku="DYNO" in values,
        lagrange_server=server and base_url(server, "LAGRANGE_SERVER"),
        lagrange_key=key and clean_key(key, "LAGRANGE_KEY"),
        halo_state=halo_state_path(values),
        credentials=_credentials(values),
        urls={
            name: base_url(values[name], name)
            for spec in NETWORKS.values()
            if (name := spec.url_variable) in values
        },
        networks={
            **NETWORKS,
            TELEGRAM.network: telegram.spec_for(public),
            SLACK.network: slack.spec_for(values),
        },
        http=HttpOptions.from_variables(values),
        public_url=public,
        slack_signing_secret=values.get("SLACK_SIGNING_SECRET"),
    )


def _database_url(values: Mapping[str, str]) -> str | None:
    # Without HALO_SECRET beside it, DATABASE_URL may be some other project's.
    shared = "HALO_SECRET" in values and "HALO_DATABASE_URL" not in values
    name = "DATABASE_URL" if shared else "HALO_DATABASE_URL"
    url = values.get(name)
    if "DYNO" in values and not (url and "HALO_SECRET" in values):
        raise HaloError(
            "Heroku wipes its disk at every restart, so the bot needs Postgres and HALO_SECRET. "
            "Add what is missing:\n  heroku addons:create heroku-postgresql:essential-0\n"
            "  heroku config:set HALO_SECRET=$(openssl rand -hex 32)"
        )
    if url and not re.match(r"postgres(ql)?(\+\w+)?://", url, re.IGNORECASE):
        raise HaloError(f"{name} is not a Postgres URL. Write postgres://USER:PASSWORD@HOST/NAME.")
    return url


def _credentials(values: Mapping[str, str]) -> dict[str, str]:
    found = {}
    for spec in NETWORKS.values():
        for credential in spec.credentials:
            if pasted := values.get(credential.variable):
                try:
                    found[credential.variable] = credential.clean(pasted)
                except HaloError as error:
                    raise HaloError(f"{credential.variable}: {error}") from None
    return found


def _port(typed: str) -> int:
    if not (typed.isdecimal() and int(typed) < 2**16):
        raise HaloError(f"PORT is {typed!r}. Set it to a number up to 65535.")
    return int(typed)


def _log_level(typed: str) -> str:
    level = {"warn": "warning"}.get(typed.lower(), typed.lower())
    if level not in LOG_LEVELS:
        raise HaloError(f"HALO_LOG_LEVEL is {typed!r}. Set it to one of {', '.join(LOG_LEVELS)}.")
    return level
