import json

import pytest

from halo_bot.channels.telegram.spec import clean_token
from halo_bot.core.errors import HaloError
from halo_bot.core.user_input import base_url
from halo_bot.credentials import resolve
from halo_bot.lagrange.login import Login
from halo_bot.settings import load_settings

TOKEN = "123456789:AAH" + "x_-9" * 8
SAVED = {"lagrange/me": {"server": "https://saved.test", "key": "lgk_saved"}}


@pytest.mark.parametrize(
    "pasted",
    [
        "{}",
        "  {}\r\n",
        '"{}"',
        "“{}”",
        "bot{}",
        "\ufeff{}",
        "API:\n{}\nKeep it safe.",
        "https://api.telegram.org/bot{}/getMe",
    ],
)
def test_a_token_is_found_in_what_was_pasted(pasted):
    assert clean_token(pasted.format(TOKEN)) == TOKEN


@pytest.mark.parametrize("pasted", ["", "@my_bot", TOKEN[:25], f"{TOKEN} 9{TOKEN}"])
def test_anything_else_is_refused_without_being_repeated(pasted):
    with pytest.raises(HaloError, match="token") as raised:
        clean_token(pasted)
    assert TOKEN[:25] not in str(raised.value)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" 'HTTPS://Example.com:443/' ", "https://example.com"),
        ("example.com/lagrange/", "https://example.com/lagrange"),
        ("localhost:8080", "http://localhost:8080"),
        ("127.0.0.1.example.com", "https://127.0.0.1.example.com"),
    ],
)
def test_a_server_has_one_spelling(typed, url):
    assert base_url(typed, "It") == url


@pytest.mark.parametrize(
    "typed", ["ftp://x.test", "http://", "a b", "http://x:port", "u:p@x.test", "["]
)
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(HaloError, match="It is not a server's address"):
        base_url(typed, "It")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_env_file_is_read_as_people_save_it_and_the_environment_wins(tmp_path, encoding):
    lines = [
        f'TELEGRAM_BOT_TOKEN = "{TOKEN}" ',
        "",
        "# note",
        "export port=1",
        "HALO_SECRET=a${B}c",
    ]
    (tmp_path / ".env").write_bytes("\r\n".join([*lines, "HALO_LOG_LEVEL=debug"]).encode(encoding))
    settings = load_settings({"HALO_HOME": str(tmp_path), "HALO_LOG_LEVEL": "Error", "PORT": ""})
    assert settings.credentials == {"TELEGRAM_BOT_TOKEN": TOKEN}
    assert (settings.port, settings.secret, settings.log_level) == (1, "a${B}c", "error")


def test_an_env_file_in_the_working_folder_is_read_only_if_named(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("PORT=1")
    monkeypatch.chdir(tmp_path)
    environment = {"HALO_HOME": str(tmp_path / "home")}
    assert load_settings(environment).port == 8765
    assert load_settings(environment, tmp_path / ".env").port == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("PORT=1\n\nTELEGRAM_BOT_TOKEN: x", "Line 3 of"),
        ("PORT=http", "PORT is 'http'"),
        ("HALO_LOG_LEVEL=loud", "HALO_LOG_LEVEL is 'loud'"),
        ("TELEGRAM_BOT_TOKEN=x", "TELEGRAM_BOT_TOKEN: That is not"),
        ("LAGRANGE_KEY=x", "LAGRANGE_KEY is not"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, content, cause):
    (tmp_path / ".env").write_text(content)
    with pytest.raises(HaloError, match=cause):
        load_settings({"HALO_HOME": str(tmp_path)})


@pytest.fixture
def login(tmp_path):
    state = tmp_path / "state.json"
    state.write_text(json.dumps({"server": "https://halo.test/", "key": "lgk_halo"}), "utf-8-sig")

    def resolved(saved, **environment):
        settings = load_settings(
            {"HALO_HOME": str(tmp_path), "HALO_STATE": str(state)} | environment
        )
        return resolve(settings, saved).logins.get("me")

    return resolved


def test_the_login_comes_from_the_environment_then_the_saved_one_then_halos(login):
    both = {"LAGRANGE_SERVER": "env.test", "LAGRANGE_KEY": "lgk_env"}
    assert login(SAVED, **both) == Login("https://env.test", "lgk_env")
    assert login(SAVED, LAGRANGE_KEY="lgk_env") == Login("https://saved.test", "lgk_env")
    assert login(SAVED) == Login("https://saved.test", "lgk_saved")
    assert login({}) == Login("https://halo.test", "lgk_halo")
    assert login({}, HALO_STATE="/no/such/file") is None


def test_a_stored_key_goes_to_no_other_server(login):
    with pytest.raises(HaloError, match="Set LAGRANGE_KEY too"):
        login(SAVED, LAGRANGE_SERVER="elsewhere.test")


def test_a_broken_halo_login_is_named(login, tmp_path):
    (tmp_path / "state.json").write_text("{")
    with pytest.raises(HaloError, match=r"state\.json cannot be read"):
        login({})


def test_database_url_counts_only_beside_a_secret(tmp_path):
    environment = {"HALO_HOME": str(tmp_path), "DATABASE_URL": "postgres://db.test/theirs"}
    assert load_settings(environment).database_url is None
    environment["HALO_SECRET"] = "secret"
    assert load_settings(environment).database_url == "postgres://db.test/theirs"
    environment["HALO_DATABASE_URL"] = " 'postgresql://db.test/ours' "
    assert load_settings(environment).database_url == "postgresql://db.test/ours"
    with pytest.raises(HaloError, match="HALO_DATABASE_URL is not a Postgres URL"):
        load_settings(environment | {"HALO_DATABASE_URL": "mysql://db.test/x"})


@pytest.mark.parametrize("only", [{}, {"HALO_SECRET": "s"}, {"HALO_DATABASE_URL": "postgres:///x"}])
def test_heroku_needs_both_postgres_and_a_secret(tmp_path, only):
    with pytest.raises(HaloError, match="heroku addons:create"):
        load_settings({"HALO_HOME": str(tmp_path), "DYNO": "web.1"} | only)


@pytest.mark.parametrize(
    ("typed", "webhook"),
    [
        ("", ""),
        (' "HTTPS://Halo.Example.com:443/"\r\n', "https://halo.example.com/webhooks/telegram"),
        ("halo.example.com/Bots/a/", "https://halo.example.com/Bots/a/webhooks/telegram"),
        ("http://127.0.0.1:8765", "http://127.0.0.1:8765/webhooks/telegram"),
    ],
)
def test_the_public_url_names_the_webhook(tmp_path, typed, webhook):
    settings = load_settings({"HALO_HOME": str(tmp_path), "HALO_PUBLIC_URL": typed})
    assert settings.networks["telegram"].webhook_url == webhook


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("http://halo.example.com", "must start with https://"),
        ("https://ada:secret@halo.example.com", "is not a server's address"),
        ("https://halo example.com", "is not a server's address"),
        ("https:/halo.example.com", "is not a server's address"),
        ("https//halo.example.com", "is not a server's address"),
        ("https://https://halo.example.com", "is not a server's address"),
        ("https://halo.example.com/?key=1", "must be a plain address"),
        ("https://halo.example.com/webhooks/telegram", "Leave /webhooks and the rest out"),
    ],
)
def test_a_public_url_that_cannot_work_is_refused(tmp_path, typed, problem):
    with pytest.raises(HaloError, match=f"HALO_PUBLIC_URL .*{problem}"):
        load_settings({"HALO_HOME": str(tmp_path), "HALO_PUBLIC_URL": typed})
