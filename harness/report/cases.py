"""The cases of a run or a comparison, as a page lists them and shows one."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property

from harness.analysis.outcomes import GOOD, OUTCOMES, GoldenOutcome, case_outcome, golden_outcomes
from harness.analysis.rows import ScoredCase, by_id
from harness.records import EVIDENCE_FIELDS, EXPECTATION_FIELDS, TOOL_FIELDS, CaseScores, Fields, Json, TestCase
from harness.report import answers, figures, marks
from harness.retrieval.evidence import ranks
from harness.storage.runs import ScoredRun

FILTERS = ("outcome", "goldens", "cause", "suite", "tags", "flags", "change", "run")
_EMPHASIS = str.maketrans("", "", "*_`")
_SHOWN_APART = ("reference", *EVIDENCE_FIELDS)


class CaseViews:
    """The cases of one or more runs, for a page. With a baseline, `comparisons` has one for each of `runs`."""

    def __init__(
        self, runs: Sequence[ScoredRun], baseline: ScoredRun | None = None, comparisons: Sequence[Fields] = ()
    ) -> None:
        self.runs = runs
        self.comparisons = comparisons
        self._compared = {run.name: by_id(run.rows) for run in (baseline, *runs) if run and baseline}
        changes = {
            (item["candidate"], name): change
            for item in comparisons
            for change in ("fixed", "broke")
            for name in item[change]
        }
        changes |= {(item["candidate"], name): "edited" for item in comparisons for name in item["goldens"]["changed"]}
        listed = [
            (self._row(run.name, row, self._change(row, changes.get((run.name, name))), outcome), row)
            for run in runs
            for name, outcome in golden_outcomes(run.rows).items()
            for row in outcome.rows
        ]
        self.listed = sorted(
            listed, key=lambda item: (item[0]["change"] != "broke", OUTCOMES.index(item[0]["outcome"]))
        )

    def _change(self, row: ScoredCase, of_golden: str | None) -> str | None:
        """A golden's change stands only on the turns and repeats whose outcome is another than in the baseline."""
        if of_golden not in ("fixed", "broke"):
            return of_golden
        before = next(iter(self._compared.values())).get(row[0].id, ())
        is_good = case_outcome(*row) in GOOD
        has_moved = is_good == (of_golden == "fixed") and any((case_outcome(*old) in GOOD) != is_good for old in before)
        return of_golden if has_moved and case_outcome(*row) != "undecided" else None

    @staticmethod
    def _row(run: str, row: ScoredCase, change: str | None, golden: GoldenOutcome) -> Json:
        """`goldens` has its golden's outcome on one case of each, so that a count of goldens lists as many rows."""
        case, scores = row
        flags = {
            "unsure": scores.is_unsure,
            "labelled": scores.label is not None,
            "sometimes": golden.name == "sometimes",
            "other language": scores.other_language,
        }
        return {
            "run": run,
            "id": case.id,
            "golden": case.unit,
            "repeat": case.repeat,
            "suite": case.suite,
            "tags": case.tags,
            "question": case.user_input,
            "outcome": case_outcome(case, scores),
            "goldens": golden.name if case is golden.worst[0] else None,
            "tally": f"passed {golden.successes} of {len(golden.repeats)}" if golden.repeats[1:] else None,
            "cause": scores.cause,
            "change": change,
            "flags": [name for name, applies in flags.items() if applies],
            "reason": scores.reason or _evidence_note(case, scores),
        }

    @cached_property
    def options(self) -> dict[str, list[str]]:
        found = {name: {value for row, _ in self.listed for value in _values(row, name)} for name in FILTERS}
        return {name: sorted(values) for name, values in found.items()}

    @cached_property
    def _searched(self) -> list[str]:
        return [
            _searchable(
                [
                    *(case.id, case.user_input, case.response or "", case.reference or "", row["reason"]),
                    *(case.evidence or ()),
                    *(f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in case.known_calls),
                    *(score.reason for score in scores.scores.values()),
                    "" if case.data is None else json.dumps(case.data, ensure_ascii=False),
                ]
            )
            for row, (case, scores) in self.listed
        ]

    def find(self, query: Mapping[str, str]) -> list[Json]:
        """The rows that match a text under `q`, and a value under any of FILTERS."""
        text, chosen = _searchable([query.get("q", "")]), [name for name in FILTERS if query.get(name)]
        return [
            row
            for at, (row, _) in enumerate(self.listed)
            if all(query[name] in _values(row, name) for name in chosen) and (not text or text in self._searched[at])
        ]

    def get(self, name: str, repeat: int | None, run: str | None) -> tuple[Json, ScoredCase] | None:
        """Finds a case. With no `repeat`, it gives one that changed, or else the one that did worst."""
        matches = (
            (row, scored)
            for row, scored in self.listed
            if name in (row["id"], row["golden"]) and run in (None, row["run"]) and repeat in (None, row["repeat"])
        )
        return min(matches, key=lambda match: match[0]["change"] is None, default=None)

    def whole(self) -> Json:
        """Every case, for a page with no server. A context that many cases share is stored once."""
        texts: dict[str, int] = {}
        cases = [self.entry(row, *scored) for row, scored in self.listed]
        for entry in cases:
            entry["contexts"] = [texts.setdefault(text, len(texts)) for text in entry["contexts"]]
        about = {name: figures.about(name, self.runs[-1].summary) for entry in cases for name, *_ in entry["scores"]}
        return {"cases": cases, "texts": list(texts), "options": self.options, "about": about}

    def entry(self, row: Json, case: TestCase, scores: CaseScores) -> Json:
        placed = marks.of(case, scores)
        own = placed.pop("response")
        return (
            row
            | exchange(case, own, _wrong_calls(scores))
            | {
                "marks": placed,
                "checked": bool(own),
                "evidence": _evidence(case),
                "deepest": case.evidence_rank,
                "language": scores.other_language,
                "label": scores.label,
                "others": self._others(row, case),
                "scores": [
                    [
                        name,
                        "unchecked" if s.unchecked else s.status,
                        *(s.value, s.passed, s.reason, s.judge, s.p_pass),
                        [[c.verdict, c.text, c.passages] for c in s.claims + s.reference_claims],
                    ]
                    for name, s in scores.scores.items()
                ],
            }
        )

    def _others(self, listed: Json, case: TestCase) -> list[Json]:
        """What each other run answered to this very question: in the same repeat, or in one that shows the change."""
        others, own = [], listed["run"]

        def fitness(row: ScoredCase) -> tuple[bool, bool]:
            return bool(listed["change"]) and case_outcome(*row) != listed["outcome"], row[0].repeat == case.repeat

        for name, goldens in self._compared.items():
            same = [row for row in goldens.get(case.id, ()) if row[0].input_hash() == case.input_hash()]
            if name != own and same:
                other, scores = max(same, key=fitness)
                shown = (
                    None
                    if other.response is None
                    else answers.rendered(
                        other.response, marks.of(other, scores)["response"], as_written=other.data is not None
                    )
                )
                others.append(
                    {
                        "run": name,
                        "outcome": case_outcome(other, scores),
                        "response": shown,
                        "steps": _steps(other, _wrong_calls(scores)),
                        "is_same": other.response is not None and other.response == case.response,
                        "note": other.error or scores.reason or _evidence_note(other, scores),
                    }
                )
            elif name != own:
                others.append(
                    {
                        "run": name,
                        "note": "It was asked something else." if case.id in goldens else "It lacks this golden.",
                    }
                )
        return others


def exchange(case: TestCase, response_marks: Sequence[marks.Mark] = (), wrong_calls: Sequence[Json] = ()) -> Json:
    """What was asked, expected, retrieved and answered, with nothing of the scores."""
    expects = {
        name: value for name in EXPECTATION_FIELDS if name not in _SHOWN_APART and (value := getattr(case, name))
    }
    expects |= {name: value for name in TOOL_FIELDS if (value := getattr(case, name)) not in (None, [])}
    if case.expected_calls:
        expects["expected_tools"] = list(map(str, case.expected_calls))
    criteria = [criterion.text for criterion in case.stated_criteria]
    return {
        "id": case.id,
        "repeat": case.repeat,
        "question": case.user_input,
        "history": [[message.role, message.content] for message in case.earlier_messages],
        "data": case.data,
        "reference": case.reference,
        "expects": {name: value for name, value in expects.items() if value != "answer"}
        | ({"criteria": criteria} if criteria else {}),
        **answers.both_views(case.response, response_marks, as_written=case.data is not None),
        "truncated": case.truncated,
        "contexts": case.evidence or [],
        "kinds": _kinds_of_evidence(case),
        "steps": _steps(case, wrong_calls),
        "ids": case.retrieved_context_ids,
    }


def _kinds_of_evidence(case: TestCase) -> list[str]:
    """A title for each text of the evidence."""
    contexts = [f"Context {rank}" for rank, _ in enumerate(case.retrieved_contexts or (), 1)]
    results = [f"Result of {call.name}" for call in case.tool_calls or () if call.result_text]
    return [*contexts, *results, *("From an earlier turn" for _ in case.earlier_evidence or ())]


def _wrong_calls(scores: CaseScores) -> list[Json]:
    return [mark for score in scores.scores.values() for mark in score.details.get("wrong_calls", ())]


def _written(arguments: Json) -> list[list[str]]:
    return [[name, json.dumps(value, ensure_ascii=False)] for name, value in arguments.items()]


def _steps(case: TestCase, wrong_calls: Sequence[Json]) -> list[Json] | None:
    """The tool calls in order. `wrong` lists a call's wrong arguments, and is empty where the whole call is wrong."""
    if case.calls_so_far is None or not (case.calls_so_far or case.tool_expectations):
        return None
    wrong = {mark["call"]: mark["arguments"] for mark in wrong_calls}
    expected = {mark["call"]: _written(mark["expected"]) for mark in wrong_calls if "expected" in mark}
    return [
        {
            "name": call.name,
            "arguments": _written(call.arguments),
            "expected": expected.get(position),
            "wrong": wrong.get(position),
            "earlier": position < len(case.earlier_tool_calls or ()),
        }
        for position, call in enumerate(case.calls_so_far)
    ]


def _searchable(texts: Sequence[str]) -> str:
    """In lower case, and without the marks of emphasis and code, which may stand inside a phrase."""
    return " ".join(" ".join(texts).translate(_EMPHASIS).lower().split())


def _values(row: Json, name: str) -> list[str]:
    value = row[name] or []
    return value if isinstance(value, list) else [value]


def _evidence(case: TestCase) -> list[tuple[str, int | None]]:
    """Each quotation, or else each entry's id, with the rank of the first context that has it."""
    evidence_ranks = ranks(case, case.retrieved_contexts, case.retrieved_context_ids) or []
    by_quote = case.reference_contexts and case.retrieved_contexts is not None
    return list(
        zip(
            dict.fromkeys(case.reference_contexts if by_quote else case.reference_context_ids),
            evidence_ranks,
            strict=False,
        )
    )


def _evidence_note(case: TestCase, scores: CaseScores) -> str:
    outcome = case_outcome(case, scores)
    if outcome == "found":
        return f"Found at rank {', '.join(str(rank) for _, rank in _evidence(case))}."
    if outcome != "missed":
        return ""
    missed = next((text for text, rank in _evidence(case) if rank is None), "")
    deeper = f"at rank {case.evidence_rank}" if case.evidence_rank else "not among those ranked"
    return (
        f'"{figures.shorten(missed, 120)}" is {"not in the catalog" if case.evidence_in_catalog is False else deeper}.'
    )
