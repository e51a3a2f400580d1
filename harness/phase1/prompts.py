"""A suite's prompt template."""

import json
import string
from collections.abc import Sequence
from typing import Any

from harness.config import Suite
from harness.errors import HarnessError, choices
from harness.records import Message
from harness.records.conversations import transcript
from harness.storage.workspace import Workspace
from harness.text.reading import read_text

_SLOTS = ("context", "question", "history", "data", "labels")
_DEFAULTS = {
    "rag": (
        "{context}\n\nAnswer the question from the text above, in one or two sentences. "
        'If the text does not hold the answer, say "I don\'t know."\n\nQuestion: {question}\n{data}'
    ),
    "label": "{context}\n\nMessage: {question}\n{data}\nReply with one of these labels and nothing else: {labels}",
    "structured": "{context}\n\n{data}\n\n{question}",
}


def template_of(suite: Suite, workspace: Workspace) -> str:
    """The suite's own template or the default for its kind, checked."""
    text = suite.prompt_text or (read_text(workspace.path(suite.prompt)) if suite.prompt else _DEFAULTS[suite.kind])
    if suite.number_contexts and text is _DEFAULTS["rag"]:
        text = text.replace("sentences. ", "sentences. End each with the number of its source, as in [1]. ")
    source = suite.prompt or "The prompt"
    try:
        slots = {name for _, name, _, _ in string.Formatter().parse(text) if name is not None}
    except ValueError as error:
        raise HarnessError(f"{source}: {error}. Write a literal brace twice: {{{{ and }}}}.") from error
    if unknown := sorted(slots - set(_SLOTS)):
        raise HarnessError(
            f"{source} has the unknown slot {{{unknown[0]}}}. {choices(unknown[0], _SLOTS)} "
            "Write a literal brace twice."
        )
    if not slots & {"question", "data"}:
        raise HarnessError(f"{source} has neither {{question}} nor {{data}}, so every golden would get one prompt.")
    return text


class Prompt:
    def __init__(self, template: str, labels: Sequence[str], *, numbered: bool = False) -> None:
        from langchain_core.prompts import PromptTemplate

        self._template = PromptTemplate.from_template(template)
        self._numbered = numbered
        self._labels = ", ".join(labels)

    def fill(self, question: str, data: Any, contexts: Sequence[str], history: Sequence[Message] = ()) -> str:
        """A template without {history} gets the earlier turns in front of the question."""
        shown = ""
        if data is not None:
            shown = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        if self._numbered:
            contexts = [f"[{number}] {text}" for number, text in enumerate(contexts, 1)]
        if history and "history" not in self._template.input_variables:
            question = f"In this conversation, reply to the last message.\n{transcript(history)}\nUser: {question}"
        slots = {"question": question, "history": transcript(history), "data": shown, "labels": self._labels}
        return self._template.format(context="\n\n".join(contexts), **slots).strip()
