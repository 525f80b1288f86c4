"""Lagrange's runs and reports as the core's. An agent writes the report, so any part may be odd."""

from collections.abc import Callable
from typing import Any

from halo_bot.core.run import Run, RunState
from halo_bot.lagrange.models import CANCELED, COMPLETED, FAILED, REJECTED, Json, RunView

_STATES = {
    COMPLETED: RunState.FINISHED,
    FAILED: RunState.FAILED,
    CANCELED: RunState.CANCELED,
    REJECTED: RunState.REJECTED,
}


def words(report: Json, key: str) -> str:
    value = report.get(key)
    return "" if value is None else str(value).strip()


def to_run(view: RunView, handle: str, hide: Callable[[str], str]) -> Run:
    report = view.report if isinstance(view.report, dict) else {}

    def shown(source: Json, key: str) -> str:
        return hide(words(source, key))

    concluded = RunState.FINISHED if words(report, "outcome") else RunState.LIVE
    return Run(
        id=view.id,
        name=shown(report, "headline") or hide(view.title),
        state=_STATES.get(view.state, concluded),
        mine=view.starter == handle,
        started_at=view.started_at.timestamp(),
        updated_at=view.updated_at.timestamp(),
        reported=bool(report),
        status=shown(report, "status"),
        progress=_progress(report.get("progress")),
        waits_on=tuple(view.waiting),
        notice=shown(report, "notice"),
        outcome=shown(report, "outcome") or hide(view.outcome),
        built=tuple(
            " — ".join(filter(None, (shown(item, "title"), shown(item, "detail"))))
            for item in _objects(report.get("built"))
        ),
        stats=tuple((shown(s, "label"), shown(s, "value")) for s in _objects(report.get("stats"))),
        cost=view.cost,
        currency=view.currency,
    )


def _objects(items: Any) -> list[Json]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _progress(stated: Any) -> tuple[int, int] | None:
    try:
        done, total = int(stated.get("done") or 0), int(stated["total"])
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        return None
    return (done, total) if 0 <= done < 10**9 and 0 < total < 10**9 else None
