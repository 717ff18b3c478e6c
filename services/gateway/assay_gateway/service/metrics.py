"""Prometheus metrics. docs/operations.md lists them."""

from collections import Counter as Tally
from collections.abc import Callable, Collection, Iterable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from assay._contract import Result

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)


class Metrics:
    """A server's counters. `readings` gives the metrics that are read afresh whenever the page is asked for."""

    def __init__(self, graders: Collection[str], readings: Callable[[], Iterable[Metric]]) -> None:
        self._graders = graders
        registry = CollectorRegistry()
        self._registry = registry
        ProcessCollector(registry=registry)
        registry.register(_Readings(readings))
        requests = Counter("assay_requests", "Requests answered.", ["route", "status"], registry=registry)
        results = Counter("assay_results", "Results given.", ["grader", "status", "verdict"], registry=registry)
        grading = Counter("assay_grading_seconds", "Time that graders spent.", ["grader"], registry=registry)
        latency = Histogram(
            "assay_latency_seconds",
            "From a request's admission to its last result, for each grader in it.",
            ["grader"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._ungraded = Counter(
            "assay_ungraded_rewards",
            "What the trainers' routes answered for responses with no grade.",
            ["trainer", "outcome"],
            registry=registry,
        )
        # Looking a label up costs more than counting.
        self._requests = cache(requests.labels)
        self._results = cache(results.labels)
        self._grading = cache(grading.labels)
        self._latency = cache(latency.labels)

    def count_request(self, route: str, status: str) -> None:
        self._requests(route, status).inc()

    def count_ungraded_reward(self, trainer: str, outcome: str) -> None:
        self._ungraded.labels(trainer, outcome).inc()

    def count_results(self, results: list[Result], seconds: float) -> None:
        """Count one request's results, of which the last came `seconds` after its admission."""
        tally: Tally[tuple[str, str, str]] = Tally()
        spent: dict[str, float] = {}
        for result in results:
            grader = str(result.grader) if result.grader in self._graders else "unknown"  # callers must not mint labels
            tally[grader, result.status, result.verdict or ""] += 1
            spent[grader] = spent.get(grader, 0.0) + result.seconds
        for labels, count in tally.items():
            self._results(*labels).inc(count)
        for grader, grading_s in spent.items():
            self._grading(grader).inc(grading_s)
            self._latency(grader).observe(seconds)

    def page(self) -> bytes:
        return generate_latest(self._registry)


class _Readings(Collector):
    def __init__(self, read: Callable[[], Iterable[Metric]]) -> None:
        self._read = read

    def collect(self) -> Iterable[Metric]:
        return self._read()
