"""The long run: `python -m tests.e2e.faults`."""

import argparse
import secrets
import sys

from tests.e2e.faults import report
from tests.e2e.faults.fixture import DatabaseInUse
from tests.e2e.faults.long_run import long_run
from tests.e2e.faults.options import Options, question_count

QUESTIONS_A_KILL = 40
# Long enough to show whether one process's memory grows.
UNKILLED = 0.45


def main():
    parser = argparse.ArgumentParser(
        prog="python -m tests.e2e.faults", description="Runs the faults."
    )
    parser.add_argument("--questions", type=question_count, default=1000, help="default: 1000")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: any")
    parser.add_argument("--database-url", help="an empty Postgres database; default: SQLite")
    parser.add_argument("--webhooks", action="store_true", help="default: polling and Socket Mode")
    given = parser.parse_args()

    kills = max(2, given.questions // QUESTIONS_A_KILL)
    options = Options(given.seed, given.questions, kills, UNKILLED, given.webhooks)
    print(f"Asking {options.questions} questions with seed {options.seed}.", flush=True)
    try:
        run, verdict = long_run(options, database_url=given.database_url)
    except DatabaseInUse as error:
        parser.error(str(error))
    print(report.summary(run), verdict, sep="\n")
    return 1 if run.breaches else 0


if __name__ == "__main__":
    sys.exit(main())
