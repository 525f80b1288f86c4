"""Makes one long run in a scratch folder, and keeps the folder if a promise is broken."""

import asyncio
import gc
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from halo_bot import logs
from tests.e2e.faults import report
from tests.e2e.faults.fixture import DatabaseInUse
from tests.e2e.faults.run import Run
from tests.support.postgres import PostgresServer


def long_run(options, *, database_url=None, postgres=False, after_round=lambda run: None):
    """Returns the finished run and its verdict. With `postgres`, it starts a server of its own."""
    logs.start_logging("error")
    folder = Path(tempfile.mkdtemp(prefix=f"halo-faults-{options.seed}-"))

    def between_rounds(run):
        # The records grow all the time. A collection that walked them would stall the fakes.
        gc.collect()
        gc.freeze()
        after_round(run)

    with ExitStack() as stack:
        server = stack.enter_context(PostgresServer(durable=True)) if postgres else None
        storage = {"HALO_HOME": str(folder / "home")}
        if url := (server.url if server else database_url):
            storage["HALO_DATABASE_URL"] = url
        run = Run(options, storage, folder, server)
        gc.freeze()
        gc.set_threshold(20_000)
        try:
            asyncio.run(run.go(between_rounds))
        except DatabaseInUse:
            shutil.rmtree(folder)
            raise
        if not run.breaches:
            shutil.rmtree(folder)
            return run, report.verdict(run)
        report.save(run, folder)
        if server:
            server.dump(folder / "database.sql")
    return run, f"{report.verdict(run)}\n\nThe logs, the stories and the data are kept in {folder}"
