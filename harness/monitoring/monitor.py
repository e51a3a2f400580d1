"""One pass over a log: counts it, scores a sample, and reports the periods, the changes and the topics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.formats.traces import Trace
from harness.metrics import Metric
from harness.metrics.faithfulness import Faithfulness
from harness.monitoring import summaries
from harness.monitoring.changes import Observations, find_changes
from harness.monitoring.diagnosis import Diagnoser, Diagnosis
from harness.monitoring.samples import Sampled
from harness.monitoring.topics import Topics, wording_of
from harness.monitoring.traffic import COUNTED, UNDATED, Period, read_periods
from harness.monitoring.verdicts import Verdicts, case_of
from harness.phase2.scorer import Scorer
from harness.records import Golden, Json
from harness.retrieval.library import catalog_of
from harness.runtime.context import Context

TOPICS_DIAGNOSED = 20
_WHOLE_LOG = "all"
_NO_CONTEXTS = "The traces have no contexts, so faithfulness is not scored. Log them, or give --map contexts=FIELD."


@dataclass(frozen=True)
class MonitorOptions:
    """`metrics` is None for the usual ones, and empty for no judge at all."""

    by: str
    sample: int
    metrics: Sequence[str] | None
    suite: str


class Monitor:
    """`folder` keeps the verdicts and the topics for the next run."""

    def __init__(self, traces: Iterable[Trace], settings: MonitorOptions, folder: Path, context: Context) -> None:
        self._settings, self._folder, self._context = settings, folder, context
        self._notes: list[str] = []
        self._scorer_for(has_evidence=True)  # so that a bad flag is refused before a long log is read
        groups = read_periods(traces, settings.by, settings.sample)
        self.traces = sum(group.traces for group in groups)
        self._undated = sum(group.traces for group in groups if group.key == UNDATED)
        if len(groups) == 1 and self._undated:
            groups[0].key = _WHOLE_LOG
        self._periods = [group for group in groups if group.key != UNDATED]
        self._sample = [
            Sampled(trace, group.key, group.traces / len(group.kept), group.key != UNDATED and rank < settings.sample)
            for group in groups
            for rank, trace in enumerate(group.kept)
        ]
        self._verdicts = Verdicts(folder / "verdicts.jsonl")

    def forget_verdicts(self) -> None:
        self._verdicts.forget()

    def report(self, goldens: Sequence[Golden]) -> Json:
        has_evidence = any(item.trace.contexts is not None or item.trace.exchange.calls for item in self._sample)
        scorer = self._scorer_for(has_evidence=has_evidence)
        scored = [item for item in self._sample if item.is_scored] if scorer else []
        if scorer:
            cases = [case_of(item.trace, self._settings.suite) for item in scored]
            for item, verdict in zip(scored, self._verdicts.of(cases, scorer), strict=True):
                item.verdict = verdict
        members = self._by_topic(goldens)
        series = self._series(scorer)
        topics = self._topics(members, scorer)
        lower_is_better = {*COUNTED, *(name for name, own in self._metrics(scorer).items() if not own.higher_is_better)}
        sizes = {name: len(own) for name, own in members.items()}
        changes = [
            summaries.described_change(change, self._sample, sizes)
            for change in find_changes(series, [period.key for period in self._periods], lower_is_better)
        ]
        last = self._periods[-1].key
        errors = [item.verdict.error for item in scored if item.verdict and item.verdict.error]
        return {
            "by": self._settings.by,
            "traces": self.traces,
            "undated": self._undated,
            "judge": scorer and scorer.judge,
            "newly_judged": self._verdicts.judged,
            "judge_errors": {"count": len(errors), "example": next(iter(errors), None)},
            "is_worse": any(change["verdict"] == "worse" and change["period"] == last for change in changes),
            "periods": [self._described(period, series) for period in self._periods],
            "changes": changes,
            "topics": topics,
            "topics_from": len(self._sample),
            "untested_share": sum(topic["share"] for topic in topics if not topic["goldens"]),
            "notes": self._notes,
        }

    def _scorer_for(self, *, has_evidence: bool) -> Scorer | None:
        names = self._settings.metrics
        if names is None:
            # A judge of the user's own may know only release 1's metrics.
            of_contexts = [] if ":" in self._context.config.judge.name else ["context_relevance"]
            names = [Faithfulness.name, "answer_relevancy", *of_contexts] if has_evidence else ["answer_relevancy"]
            self._notes += [] if has_evidence else [_NO_CONTEXTS]
        if not names:
            return None
        scorer = Scorer(self._context, names)
        scorer.check([Golden(id="of production", user_input="", suite=self._settings.suite)])
        for metric in self._metrics(scorer).values():
            if "reference" in metric.needs:
                raise HarnessError(
                    f"`{metric.name}` needs a reference, which a trace lacks. Leave it out of --metrics."
                )
        return scorer

    def _metrics(self, scorer: Scorer | None) -> dict[str, Metric]:
        return scorer.suites[self._settings.suite].listed if scorer else {}

    def _series(self, scorer: Scorer | None) -> dict[str, dict[str, Observations]]:
        metrics = self._metrics(scorer)
        thresholds = self._context.config.suite(self._settings.suite).thresholds
        decides = any(metric.threshold is not None or name in thresholds for name, metric in metrics.items())
        judged = [*(["pass_rate"] if decides else []), *metrics]
        scored: dict[str, list[Sampled]] = defaultdict(list)
        for item in self._sample:
            if item.is_scored:
                scored[item.period].append(item)
        series: dict[str, dict[str, Observations]] = {name: {} for name in (*judged, *COUNTED)}
        for period in self._periods:
            own = scored[period.key]
            for name in series:
                if name in COUNTED:
                    observed = Observations.of(period.values[name], period.sessions)
                else:
                    observed = Observations.of([item.value(name) for item in own], [item.session for item in own])
                if observed:
                    series[name][period.key] = observed
        return series

    def _described(self, period: Period, series: dict[str, dict[str, Observations]]) -> Json:
        return {
            "key": period.key,
            "traces": period.traces,
            "sessions": len(set(period.sessions)),
            "scored": sum(item.period == period.key and item.is_scored and bool(item.judged) for item in self._sample),
            "metrics": {
                name: summaries.figure_of(name, own[period.key]) for name, own in series.items() if period.key in own
            },
        }

    def _by_topic(self, goldens: Sequence[Golden]) -> dict[str, list[Sampled]]:
        wordings = [wording_of(item.trace) for item in self._sample]
        asked = {golden.id: golden.user_input for golden in goldens}
        topics = Topics(wordings, asked, self._folder / "topics.jsonl", self._context)
        members: dict[str, list[Sampled]] = defaultdict(list)
        for item, wording in zip(self._sample, wordings, strict=True):
            if topic := topics.by_wording.get(wording):
                item.topic = topic
                members[topic.id].append(item)
        return members

    def _topics(self, members: dict[str, list[Sampled]], scorer: Scorer | None) -> list[Json]:
        """Those that fail the most users come first."""
        suite = self._context.config.suite(self._settings.suite)
        catalog = catalog_of(suite, self._context) if scorer and suite.catalog else None
        diagnoser = Diagnoser(self._verdicts, scorer, self._settings.suite, catalog)
        sampled = {period.key: len(period.kept) for period in self._periods}
        topics = []
        for rank, own in enumerate(sorted(members.values(), key=lambda own: -summaries.failed_users(own))):
            failures = sorted((item for item in own if item.failed), key=lambda item: item.trace.key)
            diagnosis = diagnoser.diagnose(failures) if rank < TOPICS_DIAGNOSED else Diagnosis({}, [])
            is_new = summaries.new_in(own, sampled, len(members)) if len(own) > 4 else None
            if topic := own[0].topic:
                topics.append(summaries.described_topic(topic, own, diagnosis, self.traces) | {"new_in": is_new})
        return sorted(topics, key=lambda topic: (-topic["failed_users"], -topic["traces"], topic["id"]))
