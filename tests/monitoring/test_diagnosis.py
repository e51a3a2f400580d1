from types import SimpleNamespace

from harness.monitoring.diagnosis import Diagnoser
from harness.monitoring.verdicts import TraceVerdict


class TopicAwareVerdicts:
    """Finds the contexts relevant only to a question that has the topic's word in it."""

    def of(self, cases, scorer):
        return [TraceVerdict(values={"context_relevance": float("unlock" in case.user_input)}) for case in cases]


def test_contexts_that_bear_on_a_topics_other_wordings_were_not_missing():
    verdict = TraceVerdict(values={"context_relevance": 0}, passed=False, declined=True)
    failures = [
        SimpleNamespace(
            trace=SimpleNamespace(question=question, contexts=["Scan the code to unlock."], history=[], error=None),
            verdict=verdict,
            judged=verdict,
            declined=True,
        )
        for question in ("It will not unlock", "It clicked shut again", "The code has expired")
    ]
    diagnoser = Diagnoser(TopicAwareVerdicts(), None, "default", None)
    diagnoser._scorer = diagnoser._of_contexts = object()
    assert diagnoser.diagnose(failures).causes == {"wrong_abstention": 3}
