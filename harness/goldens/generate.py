"""Drafts candidates from the catalog entries that no golden tests."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from harness.errors import HarnessError
from harness.formats.catalog import Entry
from harness.formats.goldens import derived_id
from harness.goldens import queue
from harness.goldens.coverage import untested_entries
from harness.phase1.evidence import Catalog
from harness.phase1.outputs import Output, Request
from harness.phase1.resources import Resources
from harness.phase2.scorer import Scorer
from harness.records import Golden, Json, TestCase
from harness.text.sentences import all_sentences
from harness.text.words import terms

_KINDS = ("one-entry", "two-entry", "one-entry", "unanswerable")
_ASK = (
    "Topic: Harbour ferry\nFact: It leaves every 20 minutes.\nQuestion: How often does the Harbour ferry leave?\n\n"
    "Topic: Library cards\nFact: A lost card is replaced for $2.\nQuestion: What does it cost to replace a "
    "lost library card?\n\n"
    "Write one question like those, which names the topic and which this "
    "fact answers. Reply with the question only.\n\n"
    "Topic: {topic}\nFact: {text}\nQuestion:"
)
_ASK_BEYOND = (
    "{topic}\n{text}\n\nWrite one short question about {topic} that the text above does not answer. "
    "Reply with the question only."
)
_ANSWER = "{text}\n\nAnswer in one sentence, from the text above.\n\nQuestion: {question}"


@dataclass
class _Draft:
    kind: str
    sources: list[tuple[Entry, str]]


def _drafts(entries: Sequence[Entry], catalog: Catalog, count: int, seed: int) -> list[_Draft]:
    rng = random.Random(seed)

    def source(entry: Entry) -> tuple[Entry, str]:
        sentences = all_sentences(entry.text)
        return entry, rng.choice([text for text in sentences if 5 <= len(text.split()) <= 50] or sentences)

    drafts = []
    chosen = (entry for _ in range(count) for entry in rng.sample(list(entries), len(entries)))
    for kind, entry in zip(islice(cycle(_KINDS), count), chosen, strict=False):
        near = (
            [other for other in catalog.likeliest(entry.content, 2) if other is not entry][:1]
            if kind == "two-entry"
            else []
        )
        drafts.append(
            _Draft(kind if near or kind != "two-entry" else "one-entry", [source(item) for item in (entry, *near)])
        )
    return drafts


def _question_in(reply: str) -> str:
    match = re.search(r"([^\n?:]{10,300}\?)", reply)
    return match[1].strip(' "*') if match else ""


def generate(goldens: Sequence[Golden], name: str, resources: Resources, count: int) -> Json:
    """The model writes the questions. References and evidence are the catalog's own sentences."""
    config = resources.config
    suite = config.suite(name)
    if suite.kind != "rag":
        raise HarnessError(f"Goldens can be drafted only for a RAG suite, and '{name}' is a {suite.kind} suite.")
    catalog = resources.catalog(suite)
    waiting = [Golden.model_validate(item) for item in queue.Queue(resources.workspace).candidates]
    entries = untested_entries([*goldens, *waiting], catalog)
    drafts = _drafts(entries, catalog, count, config.seed)
    counts = Counter(dict.fromkeys(("added", "unusable", "unsupported", "duplicate", "errors"), 0))

    def ask(prompts: list[str], label: str) -> list[str]:
        outputs: dict[int, Output] = {}
        requests = [Request("", prompt=prompt, seed=config.seed + index) for index, prompt in enumerate(prompts)]
        resources.executor.run(resources.generator(suite), requests, outputs.__setitem__, label)
        counts["errors"] += sum(bool(output.error) for output in outputs.values())
        return [outputs[index].response or "" for index in range(len(prompts))]

    prompts = [
        _ASK_BEYOND.format(topic=entry.title or entry.id, text=entry.text[:1500]) if draft.kind == "unanswerable"
        else _ASK.format(topic=entry.title or entry.id, text=quote)
        for draft in drafts for entry, quote in draft.sources
    ]  # fmt: skip
    written = iter(ask(prompts, "Drafting questions"))
    parts = [[_question_in(next(written)) for _ in draft.sources] for draft in drafts]
    usable = [(draft, asked) for draft, asked in zip(drafts, parts, strict=True) if all(asked)]
    counts["unusable"] = len(drafts) - len(usable)
    # Each question is answered afresh, to see whether the text really answers it.
    trials = [
        (
            number,
            question,
            quote,
            [item.content for item in catalog.likeliest(question, 3)]
            if draft.kind == "unanswerable"
            else [f"{entry.title}\n{quote}".strip()],
        )
        for number, (draft, asked) in enumerate(usable)
        for question, (entry, quote) in zip(asked, draft.sources, strict=True)
    ]
    replies = ask(
        [_ANSWER.format(text="\n\n".join(contexts)[:4000], question=question) for _, question, _, contexts in trials],
        "Trying them",
    )
    cases = [
        TestCase(id=str(number), user_input=question, response=reply, retrieved_contexts=contexts)
        for (number, question, _, contexts), reply in zip(trials, replies, strict=True)
    ]
    dropped = set()
    for case, scores in Scorer(config, resources, ["faithfulness", "answer_relevancy"]).judged(cases):
        informs = set(terms(case.response or "")) - set(terms(case.user_input))
        answered = informs and scores.scores["faithfulness"].passed and (scores.value("answer_relevancy") or 0) >= 0.5
        if scores.has_error or not case.response or bool(answered) == (usable[int(case.id)][0].kind == "unanswerable"):
            dropped.add(int(case.id))
    counts["unsupported"] = len(dropped)
    with queue.editing(resources.workspace) as review:
        settled, queued = review.settled(goldens, name, config.first_suite), review.waiting(name, config.first_suite)
        for number, (draft, asked) in enumerate(usable):
            candidate = _candidate(draft, " ".join(asked), name, suite.generator.model)
            if number in dropped:
                continue
            if settled.find(candidate["user_input"]) or queued.find(candidate["user_input"]):
                counts["duplicate"] += 1
                continue
            counts["added"] += 1
            queued.add(candidate["user_input"], None, candidate)
            review.candidates.append(candidate)
    return {"untested_entries": len(entries), "drafted": len(drafts)} | dict(counts)


def _candidate(draft: _Draft, question: str, suite: str, model: str) -> Json:
    quotes, ids = [quote for _, quote in draft.sources], [entry.id for entry, _ in draft.sources]
    expectation = {"reference": " ".join(quotes), "reference_contexts": quotes, "reference_context_ids": ids}
    return {
        "id": derived_id({"user_input": question}),
        "user_input": question,
        **({"expect": "abstain"} if draft.kind == "unanswerable" else expectation),
        "suite": suite,
        "tags": ["model-written", draft.kind],
        "reason": f"Drafted from {', '.join(ids)}, which no golden tested.",
        "source": f"model-written by {model}",
        "response": None,
        "retrieved_contexts": None,
        "why_bad": "",
        "count": 1,
    }
