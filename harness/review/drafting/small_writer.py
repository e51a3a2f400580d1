"""What a small local model does well: a plain question about one sentence, which is then the reference."""

import logging
import random
import re
from collections.abc import Sequence

from harness.config import Suite
from harness.formats.importing.goldens import derived_id
from harness.phase1.generators import generator_of
from harness.phase1.outputs import Output, TargetInput
from harness.records import Golden, Json, TestCase, Usage
from harness.review.drafting.drafts import Draft
from harness.review.drafting.sections import Section, Sections
from harness.runtime.context import Context
from harness.scoring.scorer import Scorer
from harness.text import markdown
from harness.text.scripts import STOPS, length

log = logging.getLogger(__name__)
_QUESTION_TOKENS = 32
_FINDS_ITS_SECTION = 5  # a question that names its subject ranks its own section at least so high
_ASK = (
    "Topic: Harbour ferry\nFact: It leaves every 20 minutes.\nQuestion: How often does the Harbour ferry leave?\n\n"
    "Topic: Library cards\nFact: A lost card is replaced for $2.\nQuestion: What does it cost to replace a "
    "lost library card?\n\n"
    "Write one question like those, which names the topic and which this "
    "fact answers. Reply with the question only.\n\n"
    "Topic: {topic}\nFact: {text}\nQuestion:"
)


class SmallWriter:
    batch_size = 4

    def __init__(self, name: str, suite: Suite, sections: Sections, context: Context) -> None:
        short = suite.generator.model_copy(update={"max_tokens": _QUESTION_TOKENS})
        self._suite = suite.model_copy(update={"generator": short})
        self._name, self._sections, self._context = name, sections, context
        self._random = random.Random(context.config.seed)
        self.spent: list[Usage] = []

    def _sentence(self, section: Section) -> str:
        whole = [text for text in section.sentences if 5 <= length(text) <= 40 and text.rstrip("*_")[-1:] in STOPS]
        return self._random.choice(whole) if whole else ""

    def write(self, chosen: Sequence[Section]) -> list[Draft]:
        drafts = [Draft("fact", [section], dropped="unusable") for section in chosen]
        asked = [(draft, quote) for draft in drafts if (quote := self._sentence(draft.sources[0]))]
        requests = [
            TargetInput("", prompt=_ASK.format(topic=_topic(draft.sources[0]), text=markdown.plain(quote)))
            for draft, quote in asked
        ]
        outputs: dict[int, Output] = {}
        self._context.executor.run(generator_of(self._suite, self._context), requests, outputs.__setitem__, "Drafting")
        for index, (draft, quote) in enumerate(asked):
            question = re.search(r"([^\n?:]{10,300}\?)", outputs[index].response or "")
            if outputs[index].error:
                draft.dropped = "errors"
                log.warning("A draft failed. %s", outputs[index].error)
            elif question and draft.sources[0] in self._sections.likeliest(question[1], _FINDS_ITS_SECTION):
                draft.golden, draft.dropped = self._golden(question[1].strip(' "*'), draft.sources[0], quote), None
        self._need_an_answer(drafts)
        return drafts

    def _golden(self, question: str, section: Section, quote: str) -> Golden:
        # A reference is read without its entry, so the title takes the place of an opening pronoun.
        reference = re.sub(r"^(?:It|They)\b(?!')", lambda match: section.entry.title or match[0], quote)
        evidence = {"reference_contexts": [quote], "reference_context_ids": [section.entry.id]}
        fields: Json = {"user_input": question, "reference": reference, "suite": self._name} | evidence
        return Golden.model_validate({"id": derived_id(fields)} | fields)

    def _need_an_answer(self, drafts: Sequence[Draft]) -> None:
        """The judge reads the sentence as the answer to the question."""
        written = [(draft, draft.golden) for draft in drafts if draft.golden]
        cases = [
            TestCase(id=golden.id, user_input=golden.user_input, response=markdown.plain(golden.reference or ""))
            for _, golden in written
        ]
        for (draft, _), (_, scores) in zip(
            written, Scorer(self._context, ["answer_relevancy"]).judged(cases), strict=True
        ):
            if (scores.value("answer_relevancy") or 0) < 0.5:
                draft.dropped = "unsupported"


def _topic(section: Section) -> str:
    return ": ".join(dict.fromkeys(filter(None, [section.entry.title, section.heading]))) or section.entry.id
