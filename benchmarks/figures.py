"""Prints each figure beside its target."""

import statistics

SAMPLES, WARM_UP = 300, 10
missed = []


def report(measure, figure, target, met):
    print(f"{'ok  ' if met else 'MISS'}  {measure}: {figure} (target: {target})", flush=True)
    if not met:
        missed.append(measure)


def compare(measure, ours, theirs, limit):
    def spread(samples):
        return statistics.median(samples) * 1000, statistics.quantiles(samples, n=100)[98] * 1000

    (median, worst), (their_median, their_worst) = spread(ours), spread(theirs)
    figure = (
        f"{median / their_median:.2f}x, {median:.1f} against {their_median:.1f} ms; "
        f"99th percentile {worst / their_worst:.2f}x, {worst:.1f} against {their_worst:.1f} ms"
    )
    report(measure, figure, f"median at most {limit}x", median / their_median <= limit)
