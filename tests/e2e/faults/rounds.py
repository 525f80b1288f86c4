"""A run's questions, cut into rounds. The faults pause after each, and its promises are checked."""

import math
from dataclasses import dataclass, field

from tests.e2e.faults import ask_plans, ask_script, script

# One question for each plan. Runs of any length have Lagrange's and the inbox's in this ratio.
ASKS_IN_DECK = sum(map(len, ask_plans.GROUPS))
DECK = len(script.PLANS) + ASKS_IN_DECK
ROUND = 1000  # questions


@dataclass(frozen=True)
class Step:
    """A task of Lagrange's, as the questions that it asks in turn, and the asks begun with it."""

    task: list
    asks: list


@dataclass
class Batch:
    """Questions that are checked together."""

    questions: list = field(default_factory=list)  # Lagrange's
    asks: list = field(default_factory=list)

    def __iter__(self):
        return iter(self.questions + self.asks)

    @classmethod
    def of(cls, steps):
        questions = [question for step in steps for question in step.task]
        return cls(questions, [ask for step in steps for ask in step.asks])

    def only(self, wanted):
        return Batch(*([q for q in kind if q in wanted] for kind in (self.questions, self.asks)))


def write_rounds(seed, questions):
    """Each round is a list of steps. No step splits a group of asks."""
    asks = ask_script.write(seed, questions * ASKS_IN_DECK // DECK, last_number=questions)
    tasks = script.write(seed, questions - len(asks))
    rounds, asks_begun, begun = [], 0, 0
    for number, task in enumerate(tasks, 1):
        due = math.ceil(len(asks) * number / len(tasks))
        while due < len(asks) and asks[due] is not asks[due].group[0]:
            due += 1
        if begun >= ROUND * len(rounds):
            rounds.append([])
        rounds[-1].append(Step(task, asks[asks_begun:due]))
        begun += len(task) + due - asks_begun
        asks_begun = due
    return rounds
