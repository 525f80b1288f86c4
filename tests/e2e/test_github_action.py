"""The action's own steps, against the bot."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import jwt
import pytest
import yaml

from halo_bot.client.steps import LEASE
from halo_bot.services.aliases import add_alias
from halo_bot.services.signing_key import ensure_signing_key
from halo_bot.store import people
from halo_bot.store.people import Timers
from tests.support.github_runner import ACTION, ASK, INSTALL, SHA, Runner
from tests.support.paths import EXAMPLES, ROOT
from tests.support.rooms import add_room
from tests.support.world import eventually

RUNS = "https://github.example/acme/shop/actions/runs/"


@pytest.fixture
def runner(halo, tmp_path):
    return Runner(halo, tmp_path)


@pytest.fixture
def installed(runner):
    """Stands in for the first step, which only one test has the time for."""
    (runner.temp / "halo-bot").symlink_to(sys.prefix)


@pytest.fixture
async def inputs(served):
    key = await served.agent_key("github", link_prefix=RUNS)
    return {"url": served.url, "key": key, "text": "Deploy?"}


async def test_it_installs_itself_and_gates_a_command(served, runner, inputs):
    # The dependencies come from this environment, since no test may reach a package index.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": runner.temp / "halo-bot"}))
    packages.mkdir(parents=True)
    (packages / "tests.pth").write_text(sysconfig.get_path("purelib"))
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    for module in ("pip", "venv", "halo_bot"):
        (runner.workspace / f"{module}.py").write_text("raise SystemExit(0)")
    installing = await runner.start(INSTALL, {"python": sys.executable}, **offline)
    assert await installing.exit_code(within=100) == 0, installing.text
    assert (packages / "halo_bot").is_dir()

    text = "--help \"; touch a; $(touch b) `touch c` '\nline two"
    given = {"text": text, "context": "region = $(touch d)\r\n", "command": "sh -c 'exit 7'"}
    step = await runner.start(ASK, inputs | given, GITHUB_REF_NAME="$(touch${IFS}e)")
    card = await served.card("line two")
    assert card.quoted == [text, "sh -c 'exit 7'"]
    assert f"repository: acme/shop · commit: {SHA} · ref: $(touch${{IFS}}e) · region" in card.text
    assert "Requested by dependabot[bot]" in card.text
    assert card.links == [f"{RUNS}42/attempts/1"]
    await served.approve(card)
    assert await step.exit_code() == 7
    await served.closed(card, "github reports: The command failed with exit code 7.")
    assert (runner.outputs["state"], runner.outputs["approvers"]) == ("approved", "me")
    claims = jwt.decode(runner.outputs["receipt"], options={"verify_signature": False})
    assert (claims["sub"], claims["context"]["commit"]) == (runner.outputs["id"], SHA)
    assert not list(runner.workspace.glob("?"))


@pytest.mark.parametrize(("button", "code"), [("Approve", 0), ("Reject", 3)])
async def test_neither_actor_of_a_rerun_is_asked(served, runner, installed, inputs, button, code):
    bob, cy = await served.join("bob"), await served.join("cy")
    await served.db(add_alias, "bob", "bob-gh")
    await served.db(people.set_timers, "me", Timers(None, "cy", 1))
    rerun = {"GITHUB_ACTOR": "Bob-GH", "GITHUB_TRIGGERING_ACTOR": "cy", "GITHUB_RUN_ATTEMPT": "2"}
    step = await runner.start(ASK, inputs | {"to": "me, bob, cy"}, **rerun)
    card = await served.card("Deploy?")
    assert "Requested by bob\nAlso requested by cy" in card.text
    assert "host:" not in card.text
    served.clock.jump(2)  # nor is one of them called as a backup
    await served.run_timers()
    await served.delivered()
    assert served.cards_with("Deploy?", bob) == served.cards_with("Deploy?", cy) == []
    await (served.approve(card) if button == "Approve" else served.tap(card, button))
    assert await step.exit_code() == code
    assert runner.outputs["approvers"] == ("" if code else "me")


@pytest.mark.parametrize("networks", [["telegram"], ["slack"]], ids=str)
async def test_a_room_gets_the_link_and_learns_of_a_failure(served, runner, installed, inputs):
    room = await add_room(served)
    key = await served.agent_key("deploy", room="deploys", link_prefix=RUNS)
    await runner.start(ASK, inputs | {"key": key, "room": "Deploys", "command": "false"})
    shared = await served.card("Deploy?", room)
    await served.approve(await served.card("Deploy?"))
    await served.closed(shared, "deploy reports: The command failed with exit code 1.")
    assert shared.links == [f"{RUNS}42/attempts/1"]


async def test_a_changed_file_fails_the_step(served, runner, installed, inputs):
    (runner.workspace / "plan").write_text("add one")
    step = await runner.start(ASK, inputs | {"files": "plan\n"})
    card = await served.card("Bound file: plan")
    (runner.workspace / "plan").write_text("destroy all")
    await served.approve(card)
    assert await step.exit_code() == 3
    assert (runner.outputs["state"], runner.outputs["approvers"]) == ("canceled", "")


async def test_a_bot_that_cannot_sign_leaves_the_receipt_empty(served, runner, installed, inputs):
    await served.db(ensure_signing_key, served.app.secret_store)
    (served.app.settings.home / "secret.key").unlink()
    await served.restart()
    step = await runner.start(ASK, inputs)
    await served.approve(await served.card("Deploy?"))
    assert await step.exit_code() == 0
    assert (runner.outputs["state"], runner.outputs["receipt"]) == ("approved", "")
    assert "the output `receipt` is empty. The bot cannot decrypt its signing key." in step.text


async def test_the_whole_commit_is_shown_beside_five_facts(served, runner, installed, inputs):
    facts = "\n".join(f"fact{number}=eu-west-{number}" for number in range(5))
    await runner.start(ASK, inputs | {"context": facts})
    assert f"commit: {SHA} · " in (await served.card("Deploy?")).text


async def test_a_canceled_job_withdraws_its_question(served, runner, installed, inputs):
    step = await runner.start(ASK, inputs | {"text": "-"})
    card = await served.card("asked by github")
    step.signal(signal.SIGINT)  # to the step's first process alone
    assert await step.exit_code() == 3
    await served.closed(card, "withdrew")


async def test_the_question_of_a_killed_job_ends_with_its_lease(served, runner, installed, inputs):
    step = await runner.start(ASK, inputs)
    card = await served.card("Deploy?")
    await step.kill()

    async def is_canceled():
        served.clock.jump(LEASE)
        return "Canceled" in card.text

    await eventually(is_canceled)


async def test_an_input_in_a_message_is_no_workflow_command(served, runner, installed, inputs):
    step = await runner.start(ASK, inputs | {"command": "'##[error]x\n::error::y'"})
    assert await step.exit_code() == 125
    assert step.text.startswith("## [error]x\n: :error: :y is not a program")


async def test_the_guides_gitlab_job_gates_its_script(served, halo, tmp_path):
    guide = (ROOT / "docs/guides/ci.md").read_text()
    job = yaml.safe_load(guide.split("```yaml")[-1].split("```")[0])["deploy"]
    (deploy := tmp_path / "deploy.sh").write_text('#!/bin/sh\necho "$1"')
    deploy.chmod(0o755)
    running = await halo.start(
        program=("bash", "-eo", "pipefail", "-c", job["script"][-1]),
        cwd=tmp_path,
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        CI_COMMIT_MESSAGE="--help $(id)",
        CI_PROJECT_PATH="acme/shop",
        CI_COMMIT_SHA=SHA,
        CI_JOB_URL="https://gitlab.example/acme/shop/-/jobs/1",
        GITLAB_USER_LOGIN="dee",
    )
    await served.approve(await served.card("--help $(id)"))
    assert (await running.exit_code(), running.out) == (0, "production\n")


def test_actionlint_and_shellcheck_pass_the_action_and_the_workflows(tmp_path):
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        pytest.skip("this test needs actionlint and shellcheck, which conda-forge has")
    assert not any("${{" in step["run"] for step in (INSTALL, ASK))
    shutil.copytree(ROOT / ".github", tmp_path / ".github")
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".git").mkdir()
    example = (EXAMPLES / "github-workflow.yml").read_text()
    # actionlint checks the inputs only of a local action, and the steps only of a workflow.
    steps_as_workflow = {
        "on": {
            "workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}
        },
        "jobs": {"steps": {"runs-on": "ubuntu-latest", "steps": [INSTALL, ASK]}},
    }
    workflows = tmp_path / ".github/workflows"
    (workflows / "example.yml").write_text(example.replace("your-org/halo-bot@main", "./"))
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps_as_workflow))
    checked = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
