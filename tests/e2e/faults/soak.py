"""The soak: several long runs, each in a process of its own. `python -m tests.e2e.faults.soak`."""

import argparse
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor

from tests.e2e.faults import checks, report
from tests.e2e.faults.long_run import long_run
from tests.e2e.faults.options import MAX_QUESTIONS, Options, question_count

# A start costs the bot about as much CPU as a few dozen questions.
QUESTIONS_A_KILL = 350
UNKILLED = 0.2


def main():
    given = _parse_arguments()
    parts = [_options(given, number, seed) for number, seed in enumerate(given.seeds)]
    began = time.monotonic()
    with ProcessPoolExecutor(given.at_once, max_tasks_per_child=1) as pool:
        passed = list(pool.map(_run_part, parts, [given.postgres] * len(parts)))
    print(
        f"{'PASSED' if all(passed) else 'FAILED'}: {sum(passed)} of {len(parts)} parts of "
        f"{given.questions} questions passed, in {time.monotonic() - began:.0f} s."
    )
    return 0 if all(passed) else 1


def _parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m tests.e2e.faults.soak", description="Runs the faults at length, in parts."
    )
    add = parser.add_argument
    add("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5], help="a part each; default: 1-5")
    add("--questions", type=question_count, default=MAX_QUESTIONS, help="in a part; default: 20000")
    add("--at-once", type=_positive, help="parts at a time; default: one for each core")
    add("--in-flight", type=_positive, default=56, help="tasks and asks in a part; default: 56")
    add("--mode", choices=("polling", "webhooks"), help="default: each in turn, polling first")
    add("--postgres", action="store_true", help="two replicas on a Postgres that is restarted")
    add("--no-kills", action="store_true", help="all other faults, and memory must stay flat")
    add("--minutes", type=_positive, default=180, help="a part's time limit; default: 180")
    given = parser.parse_args()
    if given.no_kills and given.questions < 2 * checks.WARM_UP:
        parser.error(f"--no-kills needs at least {2 * checks.WARM_UP} questions")
    return given


def _positive(text):
    if not (text.strip().isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _options(given, number, seed):
    return Options(
        seed,
        given.questions,
        kills=0 if given.no_kills else max(2, given.questions // QUESTIONS_A_KILL),
        unkilled=UNKILLED,
        webhooks=given.mode == "webhooks" if given.mode else number % 2 == 1,
        replicas=2 if given.postgres else 1,
        in_flight=given.in_flight,
        judges_memory=given.no_kills,
        minutes=given.minutes,
    )


def _run_part(options, postgres):
    """Prints the part's progress and its result, and returns whether it passed."""
    mode, database = ("polling", "webhooks")[options.webhooks], ("SQLite", "Postgres")[postgres]
    began = time.monotonic()

    def say(text):
        print(f"[seed {options.seed}, {database}, {mode}] {text}", flush=True)

    def progress(run):
        seconds, own = time.monotonic() - began, time.process_time()
        memory = f", bot {run.memory[-1][1]:.1f} MB" if run.memory else ""
        say(f"{run.begun} questions in {seconds:.0f} s, harness CPU {own:.0f} s{memory}")

    say(f"Asking {options.questions} questions.")
    try:
        run, verdict = long_run(options, postgres=postgres, after_round=progress)
    except Exception:
        say(f"FAILED to run:\n{traceback.format_exc()}")
        return False
    say(f"{report.result(run)}\n{verdict}")
    return not run.breaches


if __name__ == "__main__":
    sys.exit(main())
