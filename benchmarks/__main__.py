"""Runs the benchmarks."""

import argparse
import asyncio
import sys
from contextlib import ExitStack

from benchmarks.cost import cost
from benchmarks.figures import missed
from benchmarks.hooks import hooks
from benchmarks.inbox import agent_commands, asks
from benchmarks.ledger import reports
from benchmarks.load import load
from benchmarks.memory import memory
from benchmarks.relay import burst, idle, latency, noise, start_up
from benchmarks.team import team
from benchmarks.workday import workday
from tests.support.postgres import PostgresServer


def main():
    measures = (
        latency,
        noise,
        burst,
        idle,
        start_up,
        asks,
        cost,
        agent_commands,
        hooks,
        reports,
        team,
        load,
        workday,
    )
    by_default = [part.__name__ for part in measures]
    parts = {part.__name__: part for part in (*measures, memory)}  # `memory` takes too long
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--only", choices=parts, action="append", help="run just this part")
    parser.add_argument("--postgres", action="store_true", help="use a local Postgres, not SQLite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        server = stack.enter_context(PostgresServer(durable=True)) if arguments.postgres else None
        for name in arguments.only or by_default:
            asyncio.run(parts[name](server.new_schema if server else lambda: None))
    sys.exit(f"{len(missed)} targets were missed." if missed else 0)


main()
