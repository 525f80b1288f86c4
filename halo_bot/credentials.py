"""Chooses the tokens and logins that the bot uses. Settings take precedence over saved ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from halo_bot.core.channel import NetworkSpec
from halo_bot.core.errors import HaloError
from halo_bot.core.ids import ME, Network, Person
from halo_bot.lagrange.login import Login, read_halo_login
from halo_bot.settings import Settings

Saved = Mapping[str, Mapping[str, str]]
_LOGIN = "lagrange/"


def login_name(person: Person) -> str:
    """Returns the name under which a person's Lagrange login is saved.

    A network's tokens are saved under the network's name.
    """
    return _LOGIN + person


@dataclass(frozen=True, repr=False)
class Connections:
    credentials: dict[Network, dict[str, str]]  # only networks whose credentials are complete
    logins: dict[Person, Login]
    login_from: str = field(compare=False)  # where the login of `me` comes from

    @property
    def secrets(self) -> list[str]:
        tokens = [token for values in self.credentials.values() for token in values.values()]
        return [*tokens, *(login.key for login in self.logins.values())]


def resolve(settings: Settings, saved: Saved, *, with_me: bool = True) -> Connections:
    """Merges the settings with the saved secrets.

    The login in the settings belongs to the first person, `me`. Pass `with_me=False` once that
    person is removed, so that it is not used.
    """
    credentials = {
        network: values
        for network, spec in settings.networks.items()
        if (values := credentials_of(spec, settings, saved))
        and all(credential.variable in values for credential in spec.credentials)
    }
    logins = {
        Person(name.removeprefix(_LOGIN)): Login(**values)
        for name, values in saved.items()
        if name.startswith(_LOGIN)
    }
    mine, login_from = _my_login(settings, logins.get(ME)) if with_me else (None, "")
    return Connections(credentials, logins | ({ME: mine} if mine else {}), login_from)


def credentials_of(spec: NetworkSpec, settings: Settings, saved: Saved) -> dict[str, str]:
    """Returns the network's credentials that are set or saved, which may not be all of them."""
    known = {**saved.get(spec.network, {}), **settings.credentials}
    wanted = (*spec.credentials, *spec.optional_credentials)
    return {c.variable: known[c.variable] for c in wanted if c.variable in known}


def _my_login(settings: Settings, saved: Login | None) -> tuple[Login | None, str]:
    server, key = settings.lagrange_server, settings.lagrange_key
    if server and key:
        return Login(server, key), "the environment"
    stored, stored_in = saved, "the saved login"
    if stored is None and settings.halo_state:
        stored, stored_in = read_halo_login(settings.halo_state), "Halo's login"

    # A stored key goes only to the server that it was stored for.
    if server and (stored is None or stored.server != server):
        raise HaloError(
            f"LAGRANGE_SERVER is set, but no key for {server} is. Set LAGRANGE_KEY too."
        )
    if key and stored is None:
        raise HaloError("LAGRANGE_KEY is set, but no server is. Set LAGRANGE_SERVER too.")
    if key and stored:
        return Login(stored.server, key), "the environment"
    return stored, stored_in
