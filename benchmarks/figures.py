"""Prints each figure beside its target."""

import statistics

SAMPLES, WARM_UP = 300, 10
missed = []


def report(measure, figure, target, met):
    print(f"{'ok  ' if met else 'MISS'}  {measure}: {figure} (target: {target})", flush=True)
    if not met:
        missed.append(measure)


def compare(measure, ours, theirs, limit, tail_limit=None):
    def spread(samples):
        return statistics.median(samples) * 1000, statistics.quantiles(samples, n=100)[98] * 1000

    (median, worst), (their_median, their_worst) = spread(ours), spread(theirs)
    figure = (
        f"{median / their_median:.2f}x, {median:.1f} against {their_median:.1f} ms; "
        f"99th percentile {worst / their_worst:.2f}x, {worst:.1f} against {their_worst:.1f} ms"
    )
    target, met = f"median at most {limit}x", median / their_median <= limit
    if tail_limit:
        target += f", 99th percentile at most {tail_limit}x"
        met = met and worst / their_worst <= tail_limit
    report(measure, figure, target, met)


def baseline_limits(database_url):
    """The limits on a latency's median and 99th percentile. Only Postgres comes with a URL."""
    return (3, None) if database_url else (2, 4)
