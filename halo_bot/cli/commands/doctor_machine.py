"""`halo doctor`'s checks of what is installed on this machine: the service, hooks and the PATH."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from halo_bot.autostart.installation import (
    is_installed_for,
    read_definition,
    service_manager,
    service_problem,
)
from halo_bot.autostart.shell_settings import settings_problem
from halo_bot.cli.commands.doctor_result import FAIL, OK, WARN, CheckResult
from halo_bot.cli.commands.hook_command import install_command
from halo_bot.client.discovery import read_local
from halo_bot.coding_agents.adapter import Adapter
from halo_bot.coding_agents.install import all_adapters, hook_status, is_on_machine
from halo_bot.core.errors import HaloError
from halo_bot.environment import program


def check_installed(home: Path, env_file: Path | None) -> list[CheckResult]:
    """Checks the service and the hooks. A user with no home folder can have neither."""
    try:
        Path.home()
    except RuntimeError:
        return []
    return [*check_service(home, env_file), *check_hooks()]


def check_service(home: Path, env_file: Path | None) -> Iterator[CheckResult]:
    """Checks the service. It fails only if `halo service` installed it, and no bot runs instead."""
    manager = service_manager()
    try:
        # First, since from Python 3.14 on, `exists` takes an unreadable file for a missing one.
        definition = read_definition(manager)
        if not manager.path.exists():
            yield CheckResult(OK, "Service", f"None. To add one: {program()} service install")
            return
        if definition and not is_installed_for(manager, home):
            yield CheckResult(OK, "Service", f"It is for another bot, in {definition.home}.")
        elif (problem := service_problem(manager)) and read_local(home):
            yield CheckResult(WARN, "Service", f"{problem} (first stop the bot that runs now)")
        elif problem:
            yield CheckResult(FAIL if definition else WARN, "Service", problem)
        elif definition and (problem := settings_problem(definition, os.environ, env_file)):
            yield CheckResult(WARN, "Service", problem)
        else:
            yield CheckResult(OK, "Service", "It runs.")
    except (HaloError, OSError) as error:
        yield CheckResult(WARN, "Service", str(error))


def check_hooks() -> Iterator[CheckResult]:
    """Checks the hook of each coding agent on this machine. Having none is no fault."""
    for adapter in all_adapters():
        component = f"{adapter.title} hook"
        try:
            if is_on_machine(adapter):
                yield _check_hook(adapter, component)
        except OSError as error:
            yield CheckResult(WARN, component, str(error))


def _check_hook(adapter: Adapter, component: str) -> CheckResult:
    status = hook_status(adapter)
    command, problems = install_command(adapter, status.options), " ".join(status.problems)
    if status.installed and problems:
        return CheckResult(FAIL, component, f"{problems} Fix {status.path}, or run: {command}")
    if status.installed:
        return CheckResult(OK, component, f"Installed in {status.path}.")
    if problems:  # the settings cannot be read, so it may never have been installed
        return CheckResult(WARN, component, problems)
    return CheckResult(OK, component, f"None. To add it: {command}")


def check_path() -> list[CheckResult]:
    """Warns if `halo` on the PATH is another program. Halo's own is called `halo` too."""
    found = shutil.which("halo")
    if found is None or _is_ours(Path(found)):
        return []
    message = f"`halo` runs {found}, which is another program. Type halo-bot instead."
    return [CheckResult(WARN, "PATH", message)]


def _is_ours(path: Path) -> bool:
    # A version manager's shim names no package, but it has one for our other name beside it.
    if path.parent.name == "shims":
        return path.with_stem("halo-bot").exists()
    try:
        return path.stat().st_size < 1_000_000 and b"halo_bot" in path.read_bytes()
    except OSError:
        return False
