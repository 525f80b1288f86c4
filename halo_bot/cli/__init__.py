"""The `halo` command. Each command imports what it needs only when it runs, so help is quick."""

import io
import sys


def main() -> None:
    from halo_bot.cli.arguments import cli
    from halo_bot.cli.terminal import program

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace", line_buffering=True)
    cli(prog_name=program())
