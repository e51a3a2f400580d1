"""One pass over a log: counts it, scores a sample, and reports the periods, the changes and the topics."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.errors import HarnessError
from harness.formats.traces import Trace, Unreadable
from harness.metrics import Metric
from harness.metrics.faithfulness import Faithfulness
from harness.monitoring import summaries
from harness.monitoring.changes import FEWEST_SESSIONS, Observations, find_changes
from harness.monitoring.diagnosis import Diagnoser, Diagnosis
from harness.monitoring.records import ChangeReport, JudgeErrors, MonitorReport, PeriodReport, TopicReport
from harness.monitoring.samples import Sampled, judge
from harness.monitoring.topics import Topic, Topics, wording_of
from harness.monitoring.traffic import COUNTED, UNDATED, Period, read_periods
from harness.records import Golden
from harness.retrieval.library import has_catalog, library_of
from harness.review.people import Masker
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.storage.runs import FORMAT, now

TOPICS_DIAGNOSED = 20
_WHOLE_LOG = "all"
_NO_CONTEXTS = "The traces have no contexts, so faithfulness is not scored. Log them, or give --map contexts=FIELD."


@dataclass(frozen=True)
class MonitorOptions:
    """`metrics` is None for the usual ones, and empty for no judge at all."""

    name: str
    by: str
    sample: int
    metrics: Sequence[str] | None
    suite: str


class Monitor:
    """`folder` keeps the topics for the next run."""

    def __init__(self, traces: Iterable[Trace], settings: MonitorOptions, folder: Path, context: Context) -> None:
        self._settings, self._folder, self._context = settings, folder, context
        self._notes: list[str] = []
        self._masker = Masker(settings.suite, context)
        self._scorer_for(has_evidence=True)  # so that a bad flag is refused before a long log is read
        groups = read_periods(traces, settings.by, settings.sample)
        self.traces = sum(group.traces for group in groups)
        self._undated = sum(group.traces for group in groups if group.key == UNDATED)
        if len(groups) == 1 and self._undated:
            groups[0].key = _WHOLE_LOG
        self._periods = [group for group in groups if group.key != UNDATED]
        self._sample = [
            Sampled(
                trace, group.key, group.traces / len(group.kept), self._scored_weight(group, rank), self._masker.trace
            )
            for group in groups
            for rank, trace in enumerate(group.kept)
        ]

    def _scored_weight(self, period: Period, rank: int) -> float:
        size = self._settings.sample
        return period.traces / min(size, period.traces) if period.key != UNDATED and rank < size else 0.0

    def report(self, unreadable: Unreadable) -> MonitorReport:
        has_evidence = any(item.trace.contexts is not None or item.trace.exchange.tool_calls for item in self._sample)
        scorer = self._scorer_for(has_evidence=has_evidence)
        scored = [item for item in self._sample if item.scored_weight]
        if scorer:
            judge(scored, scorer, self._settings.suite)
        members = self._by_topic()
        series = self._series(scorer)
        lower_is_better = {name for name, metric in self._metrics(scorer).items() if not metric.higher_is_better}
        sizes = {topic.id: len(own) for topic, own in members}
        changes = [
            summaries.described_change(change, self._sample, sizes)
            for change in find_changes(series, [p.key for p in self._periods], {*COUNTED, "declines", *lower_is_better})
        ]
        topics = self._topics(members, changes, scorer)
        errors = [item.judge_error for item in scored if item.judge_error]
        tested, not_tested = self._tested(series)
        not_tested += self._left_out(unreadable.count)
        not_tested += [f"The judge failed on {len(errors):,} trace(s): {errors[0]}"] if errors else []
        return MonitorReport(
            format=FORMAT,
            name=self._settings.name,
            suite=self._settings.suite,
            created=now(),
            by=self._settings.by,
            traces=self.traces,
            undated=self._undated,
            unreadable=unreadable.count,
            unreadable_records=unreadable.named,
            judge=scorer.judge if scorer else None,
            newly_judged=scorer.judges[0].asked if scorer else 0,
            judge_errors=JudgeErrors(count=len(errors), example=next(iter(errors), None)),
            is_worse=any(change.lasts for change in changes),
            tested=tested,
            not_tested=not_tested,
            periods=[self._described(period, series) for period in self._periods],
            changes=changes,
            topics=topics,
            topics_from=len(self._sample),
            untested_share=0.0,
            notes=self._notes,
        )

    def _tested(self, series: dict[str, dict[str, Observations]]) -> tuple[str | None, list[str]]:
        """The newest period that could be tested, or why there is none. One that has only just begun may wait."""
        *earlier, last = self._periods
        if earlier and len(set(last.sessions)) < FEWEST_SESSIONS and last.is_young(self._settings.by):
            self._notes.append(f"{last.key} has only just begun, and has too few sessions to be tested.")
            *earlier, last = earlier
        if not earlier:
            return None, ["There is no earlier period to compare with."]
        before = {session for period in earlier for session in period.sessions}
        if min(len(before), len(set(last.sessions))) < FEWEST_SESSIONS:
            return None, [f"A test needs {FEWEST_SESSIONS} sessions in {last.key}, and as many before it."]
        if not any(last.key in own and len(own) > 1 for own in series.values()):
            return None, ["The log has no feedback, errors, latency or cost to compare, and no judge has scored it."]
        lost = [
            name
            for name, own in series.items()
            if last.key not in own
            and earlier[-1].key in own
            and 2 * own[earlier[-1].key].traces > min(earlier[-1].traces, self._settings.sample)
        ]
        told = f"{last.key} has no {', '.join(lost)}, which the period before it has. See whether the log has changed."
        return last.key, [told] if lost else []

    def _left_out(self, unreadable: int) -> list[str]:
        """Records that are in no period may be the newest ones, if they are enough to make a part of one."""
        count = unreadable + self._undated * (self._periods[0].key != _WHOLE_LOG)
        if count < max(FEWEST_SESSIONS, median(period.traces for period in self._periods) / 4):
            return []
        return [f"{count:,} record(s) could not be read or placed in a period, and may be the newest."]

    def _scorer_for(self, *, has_evidence: bool) -> Scorer | None:
        names = self._settings.metrics
        if names is None:
            names = (
                [Faithfulness.name, "answer_relevancy", "context_relevance"] if has_evidence else ["answer_relevancy"]
            )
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
        judged = [*(["pass_rate"] if decides else []), *metrics, *(["declines"] if scorer else [])]
        scored: dict[str, list[Sampled]] = defaultdict(list)
        for item in self._sample:
            if item.scored_weight:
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

    def _described(self, period: Period, series: dict[str, dict[str, Observations]]) -> PeriodReport:
        return PeriodReport(
            key=period.key,
            traces=period.traces,
            sessions=len(set(period.sessions)),
            scored=sum(item.period == period.key and bool(item.scored_weight and item.judged) for item in self._sample),
            metrics={
                name: summaries.figure_of(name, own[period.key]) for name, own in series.items() if period.key in own
            },
        )

    def _by_topic(self) -> list[tuple[Topic, list[Sampled]]]:
        wordings = self._masker.texts([wording_of(item.trace) for item in self._sample])
        topics = Topics(wordings, self._folder / "topics.jsonl", self._context)
        members: dict[str, list[Sampled]] = defaultdict(list)
        for item, wording in zip(self._sample, wordings, strict=True):
            if topic := topics.by_wording.get(wording):
                item.wording, item.topic = wording, topic
                members[topic.id].append(item)
        return [(topic, members[topic.id]) for topic in topics.all]

    def _topics(
        self, members: list[tuple[Topic, list[Sampled]]], changes: list[ChangeReport], scorer: Scorer | None
    ) -> list[TopicReport]:
        """Those that account for a fall that lasts come first, and then those that fail the most users."""
        suite = self._context.config.suite(self._settings.suite)
        library = library_of(suite, self._context) if scorer and has_catalog(suite, self._context) else None
        if scorer and not library:
            self._notes.append("There is no catalog, so it is not known whether the documents have a topic.")
        diagnoser = Diagnoser(scorer, self._settings.suite, library)
        sampled = {period.key: len(period.kept) for period in self._periods}
        falls = {topic: change.period for change in changes if change.lasts for topic in change.topics}
        newest_first = [period.key for period in reversed(self._periods)]

        def urgency(pair: tuple[Topic, list[Sampled]]) -> tuple[int, int, int, str]:
            topic, own = pair
            fall = newest_first.index(falls[topic.id]) if topic.id in falls else len(newest_first)
            return fall, -summaries.failed_users(own), -len(own), topic.id

        topics = []
        for rank, (topic, own) in enumerate(sorted(members, key=urgency)):
            recent = own
            if topic.id in falls:  # its earlier failures may have had another cause
                since = newest_first[: newest_first.index(falls[topic.id]) + 1]
                recent = [item for item in own if item.period in since]
            diagnosis = Diagnosis()
            if rank < TOPICS_DIAGNOSED:
                diagnosis = diagnoser.diagnose(summaries.newest_failures(recent), recent)
            failures = summaries.newest_failures(recent)
            described = summaries.described_topic(topic, own, failures, diagnosis, self.traces, rank)
            new_in = summaries.new_in(own, sampled, len(members)) if len(own) > 4 else None
            topics.append(described.replace(new_in=new_in, worse_in=falls.get(topic.id)))
        return topics
