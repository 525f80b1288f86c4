"""`halo doctor`'s checks of how a network's presses arrive: by webhook or not."""

import httpx

from halo_bot.app import App
from halo_bot.cli.commands.connections_report import WEBHOOK_OFF
from halo_bot.cli.commands.doctor_result import OK, WARN, CheckResult
from halo_bot.core.channel import Channel, WebhookNote, WebhookStatus
from halo_bot.core.durations import format_duration
from halo_bot.core.proxies import RouteError
from halo_bot.httpx_transport import AsyncRoutingTransport
from halo_bot.store import webhooks

PROBE_TIMEOUT = 10.0


async def check_webhook(app: App, channel: Channel) -> list[CheckResult]:
    """Returns nothing where there is no webhook, and the settings ask for none."""
    wanted = app.settings.networks[channel.network].webhook_url
    status = await channel.webhook_status()
    found = []
    if isinstance(status, WebhookNote):
        found.append((WARN if status.is_warning else OK, status.text))
    elif status and status.url and not await app.database.run(webhooks.salt_of, status.url):
        found.append((WARN, f"{channel.title} posts to an address that this bot did not give it."))
    elif status and (status.url or wanted):
        found.append(_grade_status(channel.title, status, wanted, app.clock.now()))
    if wanted:
        found.append(await _probe(app, wanted))
    elif app.settings.public_url:
        found.append((WARN, WEBHOOK_OFF))
    return [CheckResult(grade, f"{channel.title} webhook", message) for grade, message in found]


def _grade_status(title: str, status: WebhookStatus, wanted: str, now: float) -> tuple[str, str]:
    if wanted and status.url != wanted:
        actual = f"{title} posts to {status.url}" if status.url else f"{title} has no webhook"
        return WARN, f"{actual}. The bot sets {wanted} when it starts with these settings."
    message = f"{title} posts to {status.url}; {status.pending} waiting there."
    if status.failed_at:
        age = format_duration(max(now - status.failed_at, 1))
        message += f" The last error, {age} ago: {status.error}."
    return WARN if status.is_failing(now) else OK, message


async def _probe(app: App, url: str) -> tuple[str, str]:
    """Posts an unsigned request, which the bot refuses, to learn whether `url` leads to it.

    A failure is only a warning, since the network may reach what this machine cannot.
    """
    try:
        async with httpx.AsyncClient(
            transport=AsyncRoutingTransport(app.settings.http), timeout=PROBE_TIMEOUT
        ) as client:
            response = await client.post(url)
    except (httpx.HTTPError, RouteError) as error:
        cause = str(error).rstrip(".") or type(error).__name__
        return WARN, f"{url} cannot be reached from here: {cause}."
    # The bot's other routes, and a proxy that wants a login, say how to authenticate.
    if response.status_code == httpx.codes.UNAUTHORIZED:
        if "www-authenticate" not in response.headers:
            return OK, f"{url} is reached from here, and refuses an unsigned request."
        return WARN, f"{url} asks for a key or a login. Does the bot there have these settings?"
    return WARN, f"{url} replies with status {response.status_code}. Check HALO_PUBLIC_URL."
