"""What a run is to do."""

from argparse import ArgumentTypeError
from dataclasses import dataclass

MAX_QUESTIONS = 20_000


@dataclass(frozen=True)
class Options:
    seed: int
    questions: int
    kills: int
    unkilled: float  # the share of the run, at its end, that has no kill
    webhooks: bool = False
    replicas: int = 1
    in_flight: int = 28  # Lagrange's tasks and the inbox's asks together
    judges_memory: bool = False
    minutes: float = 180.0  # after which the run is broken off, and fails


def question_count(text):
    if not (text.strip().isdecimal() and 10 <= int(text) <= MAX_QUESTIONS):
        raise ArgumentTypeError(f"must be a number from 10 to {MAX_QUESTIONS}")
    return int(text)
