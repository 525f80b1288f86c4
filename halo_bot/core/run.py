"""A run is one piece of an agent team's work. Its news is its notices and one summary."""

from dataclasses import dataclass
from enum import StrEnum

from halo_bot.core.card import Card, Line, bold, foreign, line
from halo_bot.core.durations import MINUTE, format_duration


class RunState(StrEnum):
    LIVE = "Running"
    FINISHED = "Finished"
    FAILED = "Failed"
    CANCELED = "Canceled"
    REJECTED = "Rejected"


_ICONS = {
    RunState.LIVE: "▶️",
    RunState.FINISHED: "🏁",
    RunState.FAILED: "⚠️",
    RunState.CANCELED: "🚫",
    RunState.REJECTED: "⛔",
}


@dataclass(frozen=True)
class Run:
    id: str
    name: str
    state: RunState
    mine: bool  # started by the person whose login read it
    started_at: float
    updated_at: float
    reported: bool = False
    status: str = ""
    progress: tuple[int, int] | None = None  # done, total
    waits_on: tuple[str, ...] = ()
    notice: str = ""
    outcome: str = ""
    built: tuple[str, ...] = ()
    stats: tuple[tuple[str, str], ...] = ()
    cost: float = 0.0
    currency: str = ""

    @property
    def deserves_summary(self) -> bool:
        """A quick success with no report is an everyday call, not news."""
        quick = self.updated_at - self.started_at < MINUTE
        everyday = quick and self.state is RunState.FINISHED and not self.reported
        return self.state is not RunState.LIVE and not everyday


def notice_card(run_name: str, notice: str) -> Card:
    return Card((line("📣 ", bold("News"), " · ", foreign(run_name, 120)),), notice)


def summary_card(run: Run) -> Card:
    sections = [
        run.outcome,
        "\n".join(["Built:", *(f"  • {item}" for item in run.built)]) if run.built else "",
        "\n".join(f"{label}: {value}" for label, value in run.stats),
    ]
    spent = line(f"Time: {format_duration(run.updated_at - run.started_at)}")
    if run.cost and run.currency in ("", "USD"):
        spent += line(f" · Cost: ${run.cost:,.2f}")
    elif run.cost:
        spent += line(f" · Cost: {run.cost:,.2f} ", foreign(run.currency, 8))
    head = line(f"{_ICONS[run.state]} ", bold(run.state), " · ", foreign(run.name, 120))
    return Card((head,), "\n\n".join(filter(None, sections)), (spent,))


def run_line(run: Run) -> Line:
    words = line(f"{_ICONS[run.state]} ", foreign(run.name, 60))
    if run.state is not RunState.LIVE:
        outcome = (": ", foreign(run.outcome, 60)) if run.outcome else ()
        return words + line(f" · {run.state.lower()}", *outcome)
    if run.progress:
        words += line(f" · {run.progress[0]} of {run.progress[1]}")
    if run.status:
        words += line(" · ", foreign(run.status, 60))
    if run.waits_on:
        words += line(" · waits on ", foreign(", ".join(run.waits_on), 30))
    return words
