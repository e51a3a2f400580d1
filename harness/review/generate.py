"""Drafts candidates from the catalog entries that no golden tests."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice, starmap

from harness.config import Suite
from harness.errors import HarnessError
from harness.formats.catalogs.catalog import Entry
from harness.formats.importing.goldens import derived_id
from harness.goldens.coverage import untested_entries
from harness.phase1.generators import generator_of
from harness.phase1.outputs import Output, TargetInput
from harness.records import Candidate, Golden, Json, TestCase
from harness.retrieval.evidence import Catalog
from harness.retrieval.library import catalog_of
from harness.review import queue
from harness.runtime.context import Context
from harness.runtime.events import listening, progress
from harness.scoring.scorer import Scorer
from harness.text import markdown, statements
from harness.text.scripts import STOPS, length, opening

_KINDS = ("one-entry", "two-entry", "one-entry", "unanswerable")
_QUESTION_TOKENS = 32
_SAVED_AT_ONCE = 4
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


@dataclass(frozen=True)
class _Draft:
    kind: str
    sources: list[tuple[Entry, str]]
    questions: tuple[str, ...] = ()

    @property
    def is_answerable(self) -> bool:
        return self.kind != "unanswerable"


def _drafts(entries: Sequence[Entry], catalog: Catalog, count: int, seed: int, kinds: Sequence[str]) -> list[_Draft]:
    rng = random.Random(seed)

    def source(entry: Entry) -> tuple[Entry, str]:
        parts = statements.of_document(entry.text, catalog.language.code)
        prose = [entry.text[part.start : part.end] for part in parts if part.kind == "sentence"]
        whole = [text for text in prose if 5 <= length(text) <= 40 and text.rstrip("*_")[-1:] in STOPS]
        return entry, rng.choice(whole or prose or [opening(entry.text, 40)])

    drafts = []
    chosen = (entry for _ in range(count) for entry in rng.sample(list(entries), len(entries)))
    for kind, entry in zip(islice(cycle(kinds), count), chosen, strict=False):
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


class _Writer:
    """Has the suite's model write questions, and then answer them afresh to see whether the text really does."""

    def __init__(self, suite: Suite, context: Context) -> None:
        self.is_small = suite.generator.is_local
        short = suite.generator.model_copy(update={"max_tokens": _QUESTION_TOKENS})
        self.suite = suite.model_copy(update={"generator": short}) if self.is_small else suite
        self.context = context
        self.errors = 0

    def _ask(self, prompts: list[str], label: str) -> list[str]:
        outputs: dict[int, Output] = {}
        seed = self.context.config.seed
        requests = [TargetInput("", prompt=prompt, seed=seed + index) for index, prompt in enumerate(prompts)]
        self.context.executor.run(generator_of(self.suite, self.context), requests, outputs.__setitem__, label)
        self.errors += sum(bool(output.error) for output in outputs.values())
        return [outputs[index].response or "" for index in range(len(prompts))]

    def questioned(self, drafts: list[_Draft]) -> list[_Draft]:
        """The drafts for whose every source the model wrote a question."""
        prompts = []
        for draft in drafts:
            for entry, quote in draft.sources:
                template, text = (
                    (_ASK, markdown.plain(quote)) if draft.is_answerable else (_ASK_BEYOND, entry.text[:1500])
                )
                prompts.append(template.format(topic=entry.title or entry.id, text=text))
        written = map(_question_in, self._ask(prompts, "Drafting questions"))
        asked = [replace(draft, questions=tuple(islice(written, len(draft.sources)))) for draft in drafts]
        return [draft for draft in asked if all(draft.questions)]

    def supported(self, drafts: list[_Draft]) -> list[_Draft]:
        """The drafts whose quotations answer them or, if they are meant to be unanswerable, whose catalog doesn't."""
        catalog, cases = catalog_of(self.suite, self.context), []
        for number, draft in enumerate(drafts):
            for question, (entry, quote) in zip(draft.questions, draft.sources, strict=True):
                texts = [f"{entry.title}\n{quote}".strip()]
                texts = texts if draft.is_answerable else [item.content for item in catalog.likeliest(question, 3)]
                cases.append(TestCase(id=str(number), user_input=question, retrieved_contexts=texts))
        prompts = [
            _ANSWER.format(text="\n\n".join(case.retrieved_contexts or ())[:4000], question=case.user_input)
            for case in cases
        ]
        if self.is_small:  # its answers take minutes and say little, so the judge reads the quotation as the answer
            replies = [markdown.plain(quote) for draft in drafts for _, quote in draft.sources]
        else:
            replies = self._ask(prompts, "Trying them")
        cases = [case.model_copy(update={"response": reply}) for case, reply in zip(cases, replies, strict=True)]
        dropped, metrics = set(), ["answer_relevancy"] if self.is_small else ["faithfulness", "answer_relevancy"]
        for case, scores in Scorer(self.context, metrics).judged(cases):
            terms = catalog_of(self.suite, self.context).language.terms
            informs = set(terms(case.response or "")) - set(terms(case.user_input))
            is_faithful = self.is_small or scores.scores["faithfulness"].passed
            answered = informs and is_faithful and (scores.value("answer_relevancy") or 0) >= 0.5
            if scores.has_error or not case.response or bool(answered) != drafts[int(case.id)].is_answerable:
                dropped.add(int(case.id))
        return [draft for number, draft in enumerate(drafts) if number not in dropped]


def generate(goldens: Sequence[Golden], name: str, context: Context, count: int) -> Json:
    """The model writes the questions. References and evidence are the catalog's own sentences."""
    config = context.config
    suite = config.suite(name)
    if suite.kind != "rag":
        raise HarnessError(f"Goldens can be drafted only for a RAG suite, and '{name}' is a {suite.kind} suite.")
    catalog, writer = catalog_of(suite, context), _Writer(suite, context)
    waiting = [Golden.model_validate(item) for item in queue.Queue(context.workspace).candidates]
    entries = untested_entries([*goldens, *waiting], catalog)
    # A small model writes plain questions well enough, which is all that testing retrieval takes.
    drafts = _drafts(entries, catalog, count, config.seed, _KINDS[:1] if writer.is_small else _KINDS)
    counts = dict.fromkeys(("unusable", "unsupported", "duplicate", "added"), 0)
    size = _SAVED_AT_ONCE if writer.is_small else max(_SAVED_AT_ONCE, config.requests.concurrency)
    with progress("Drafting goldens", len(drafts)) as advance:
        for start in range(0, len(drafts), size):
            batch = drafts[start : start + size]
            with listening(lambda event: None):  # one bar stands for all the steps
                usable = writer.questioned(batch)
                kept = writer.supported(usable)
            added = _queue(kept, goldens, name, context)
            sizes = (len(batch) - len(usable), len(usable) - len(kept), len(kept) - added, added)
            counts = {key: total + more for (key, total), more in zip(counts.items(), sizes, strict=True)}
            advance(len(batch))
    return {"untested_entries": len(entries), "drafted": len(drafts), **counts, "errors": writer.errors}


def _queue(drafts: Sequence[_Draft], goldens: Sequence[Golden], name: str, context: Context) -> int:
    """Saves the drafts that are new, and gives their number."""
    config, added = context.config, 0
    with queue.editing(context.workspace) as review:
        known, queued = review.known(goldens, name, config.first_suite), review.waiting(name, config.first_suite)
        for draft in drafts:
            question = " ".join(draft.questions)
            if not known.find(question) and queued.find(question) is None:
                queued.add(question, None, len(review.candidates))
                model = config.suites[name].generator.model
                review.candidates.append(Candidate.model_validate(_candidate(draft, question, name, model)))
                added += 1
    return added


def _standalone(entry: Entry, quote: str) -> str:
    """A sentence with its entry's title for its opening pronoun, since a reference is read without the entry."""
    return re.sub(r"^(?:It|They)\b(?!')", lambda _: entry.title, quote) if entry.title else quote


def _candidate(draft: _Draft, question: str, suite: str, model: str) -> Json:
    quotes, ids = [quote for _, quote in draft.sources], [entry.id for entry, _ in draft.sources]
    expectation = {
        "reference": " ".join(starmap(_standalone, draft.sources)),
        "reference_contexts": quotes,
        "reference_context_ids": ids,
    }
    return {
        "id": derived_id({"user_input": question}),
        "user_input": question,
        **(expectation if draft.is_answerable else {"expect": "abstain"}),
        "suite": suite,
        "tags": ["model-written", draft.kind],
        "reason": f"Drafted from {', '.join(ids)}, which no golden tested.",
        "source": f"model-written by {model}",
        "response": None,
        "retrieved_contexts": None,
        "why_bad": "",
        "count": 1,
    }
