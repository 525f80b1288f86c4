import pytest

from tests.cli.process import HALO, Process


class Shell:
    """Starts commands with the world's settings, and kills what is left of them afterwards."""

    def __init__(self, environment):
        self.environment = environment
        self.processes = []

    async def start(self, *arguments, program=HALO, terminal=False, cwd=None, **settings):
        environment = {k: v for k, v in (self.environment | settings).items() if v is not None}
        process = await Process().start(
            [*program, *arguments], environment, terminal=terminal, cwd=cwd
        )
        self.processes.append(process)
        return process

    async def run(self, *arguments, expect=0, **options):
        process = await self.start(*arguments, **options)
        assert await process.exit_code() == expect, process.text
        assert "Traceback" not in process.text
        return process

    async def serve(self, **options):
        process = await self.start("serve", "--port", "0", **options)
        await process.shows("Listening on")
        return process


@pytest.fixture
async def halo(stopped):
    shell = Shell(stopped.environment)
    yield shell
    for process in shell.processes:
        await process.kill()
