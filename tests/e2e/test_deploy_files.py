"""The files that hosts read. The Procfile is run for real, in test_production.py."""

import json
import re
import shutil
import sys
import tomllib
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from halo_bot.settings import load_settings
from tests.support.buttons import APPROVAL
from tests.support.paths import ROOT


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_the_pins_are_what_pyproject_needs_and_no_more():
    lines = [line for line in read("requirements.txt").splitlines() if not line.startswith("#")]
    pins = dict(re.fullmatch(r"([\w.-]+)==([\w.]+)", line).groups() for line in lines)
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    host = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
    host |= {"python_version": (version := read(".python-version").strip())}
    host |= {"python_full_version": f"{version}.9", "platform_machine": "x86_64"}

    wanted = list(
        map(Requirement, tomllib.loads(read("pyproject.toml"))["project"]["dependencies"])
    )
    needed, complete = set(), True
    while wanted:
        requirement = wanted.pop()
        name = canonicalize_name(requirement.name)
        assert pins.get(name, "0") in requirement.specifier, (
            f"{requirement}: run `make requirements`"
        )
        needed.add(name)
        extras = [host | {"extra": extra} for extra in ("", *requirement.extras)]
        try:
            requirements = map(Requirement, metadata.requires(name) or ())
        except metadata.PackageNotFoundError:  # needed on the host, but not here
            complete = False
            continue
        wanted += (r for r in requirements if not r.marker or any(map(r.marker.evaluate, extras)))
    # Another Python leaves some packages out, so it cannot tell which pins those need.
    if complete or sys.version.startswith(f"{version}."):
        assert needed == set(pins)


def test_the_classifiers_name_each_python_that_the_package_installs_on():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    allowed = SpecifierSet(project["requires-python"])
    named = re.findall(r"Python :: (3\.\d+)", " ".join(project["classifiers"]))
    assert named == list(allowed.filter(f"3.{minor}" for minor in range(100)))
    assert read(".python-version").strip() in named


def test_app_json_gives_a_dyno_the_database_and_the_secret_that_it_needs(tmp_path):
    app = json.loads(read("app.json"))
    assert app["addons"][0]["plan"].startswith("heroku-postgresql")
    assert list(app["formation"]) == re.findall(r"^(\w+):", read("Procfile"), re.MULTILINE)
    generated = {name: "generated" for name, spec in app["env"].items() if "generator" in spec}
    assert app["env"]["HALO_SECRET"]["generator"] == "secret"
    dyno = {"DYNO": "web.1", "HALO_HOME": str(tmp_path), "DATABASE_URL": "postgres://db.test/halo"}
    settings = load_settings(dyno | generated)
    assert (settings.secret, settings.database_url) == ("generated", dyno["DATABASE_URL"])


@pytest.mark.parametrize("networks", [["telegram", "slack"]], ids=["both"])
async def test_the_variables_that_app_json_asks_for_connect_everything(stopped, migrated):
    world, variables = stopped, json.loads(read("app.json"))["env"]
    asked = [name for name, spec in variables.items() if spec.get("required") is False]
    kept = ["HALO_HOME", "TELEGRAM_API_URL", "SLACK_API_URL", *asked]
    left_empty = {"HALO_PUBLIC_URL": "", "SLACK_SIGNING_SECRET": ""}
    given = {"SLACK_COMMAND": "/halo"} | left_empty | world.environment
    world.environment = {name: given[name] for name in kept}
    await world.start()
    for network in world.networks:
        await world.pair(network)
    _, card = await world.ask()
    assert card.labels == APPROVAL


def instructions(name):
    return re.findall(rf"^{name} (.*)", read("Dockerfile"), re.MULTILINE)


async def test_the_files_that_the_image_copies_build_the_whole_package(halo, tmp_path):
    (image := tmp_path / "image").mkdir()
    for source in {source for line in instructions("COPY") for source in line.split()[:-1]}:
        assert f"!{source}\n" in read(".dockerignore")
        copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
        copy(ROOT / source, image / source)
    await halo.run("build", "-t", "wheel", program=(sys.executable, "-m", "hatchling"), cwd=image)
    with zipfile.ZipFile(*image.glob("dist/*.whl")) as wheel:
        sources = [*ROOT.glob("halo_bot/**/*.py"), *ROOT.glob("halo_bot/**/*.js")]
        modules = {path.relative_to(ROOT).as_posix() for path in sources}
        assert modules - set(wheel.namelist()) == set()


async def test_the_images_command_is_valid_and_keeps_its_data_in_the_volume(halo):
    assert instructions("USER") == ["halo"]
    assert instructions("FROM")[0].startswith(f"python:{read('.python-version').strip()}-")
    environment = dict(line.split("=") for line in instructions("ENV"))
    assert [environment["HALO_HOME"]] == instructions("VOLUME")
    program, *arguments = json.loads(*instructions("CMD"))
    assert program in tomllib.loads(read("pyproject.toml"))["project"]["scripts"]
    # An unknown flag fails even beside --help, whose text names the default port.
    assert instructions("EXPOSE")[0] in (await halo.run(*arguments, "--help")).out
