"""Takes people's names and postal addresses out of traces, before they are judged or stored."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

from harness.formats.traces import Trace
from harness.models import hub
from harness.models.tagger import MODEL, Tagger, Word
from harness.retrieval.library import catalog_of, has_catalog
from harness.runtime.context import Context
from harness.runtime.events import progress
from harness.text import detection

_PERSON, _PLACE = 0.6, 0.4  # the probabilities above which a word is taken for one
_SHORT_WORD = 4  # letters; an address may have such a word that the model does not know, such as `Apt`
_MASK = re.compile(r"\[(?:person|address) \d+\]")


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _names(text: str, words: Sequence[Word], common: frozenset[str]) -> Iterator[str]:
    for is_name, group in groupby(words, lambda word: word.person > _PERSON):
        run = list(group)
        if is_name and not set(_plain(name := text[run[0].start : run[-1].end]).split()) <= common:
            yield name


def _addresses(text: str, words: Sequence[Word], common: frozenset[str]) -> Iterator[str]:
    """An address is a run of places and numbers that has both, and three or more of them in all."""

    def kind(word: Word) -> str:
        written = text[word.start : word.end]
        if any(map(str.isdigit, written)):
            return "number"
        if word.place > _PLACE:
            return "place"
        is_link = written in ",-/#." or (len(written) <= _SHORT_WORD and written.isalpha())
        return "link" if is_link and written.casefold() not in common and word.person <= _PERSON else ""

    for _, group in groupby(words, lambda word: bool(kind(word))):
        parts = [word for word in group if kind(word) in ("number", "place")]
        if len(parts) >= 3 and len(set(map(kind, parts))) == 2:
            yield text[parts[0].start : parts[-1].end]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


class Masker:
    """A name that the suite's catalog has is no private person's, and stays."""

    def __init__(self, suite: str, context: Context) -> None:
        self._suite, self._context = context.config.suite(suite), context
        self._tagger = context.engine_pool.get(("tagger", MODEL), lambda: Tagger(MODEL, context.cache))

    @cached_property
    def _catalog(self) -> str:
        entries = catalog_of(self._suite, self._context).entries if has_catalog(self._suite, self._context) else ()
        return f" {_plain(' '.join(entry.content for entry in entries))} "

    def found(self, text: str) -> dict[str, str]:
        """The names and addresses in a text, each with `person` or `address`."""
        text = _MASK.sub("it", text)
        if not self._context.config.mask_people or not any(map(str.isalpha, text)) or self._is_in_catalog(text):
            return {}
        words, common = self._tagger.words(text), frozenset(detection.of_text(text).function_words)
        found = dict.fromkeys(_addresses(text, words, common), "address")
        found |= dict.fromkeys(_names(text, words, common), "person")
        return {name: kind for name, kind in found.items() if not self._is_in_catalog(name)}

    def _is_in_catalog(self, text: str) -> bool:
        return f" {_plain(text)} " in self._catalog

    def texts(self, texts: Sequence[str]) -> list[str]:
        """Masks each text on its own."""
        masked, distinct = {}, list(dict.fromkeys(texts))
        with (
            ThreadPoolExecutor(hub.cores()) as pool,
            progress("Masking names", len(distinct) if len(distinct) > 200 else 0) as advance,
        ):
            _ = self._catalog
            for text, result in zip(distinct, pool.map(self.value, distinct), strict=True):
                masked[text] = result
                advance(1)
        return [masked[text] for text in texts]

    def value(self, value: Any, *, keeps_shape: bool = False) -> Any:
        """Masks a text or a JSON value. One person has one number throughout, also where the model missed the name.

        With `keeps_shape`, letters become x and digits 9, so that a rule about a value's form gives the same result.
        """
        masks: dict[str, str] = {}
        counts = {"person": 0, "address": 0}
        for text in dict.fromkeys(_texts_in(value)):
            for name, kind in self.found(text).items():
                if name.lower() not in masks:
                    counts[kind] += 1
                    masks[name.lower()] = f"[{kind} {counts[kind]}]"
                    for part in re.findall(r"\w{3,}", name.lower()) if kind == "person" else ():
                        if not self._is_in_catalog(part):
                            masks.setdefault(part, masks[name.lower()])
        if not masks:
            return value
        longest_first = "|".join(map(re.escape, sorted(masks, key=len, reverse=True)))
        pattern = re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])", re.IGNORECASE)

        def mask(match: re.Match[str]) -> str:
            if keeps_shape:
                return re.sub(r"\d", "9", re.sub(r"[^\W\d_]", "x", match[0]))
            return masks.get(match[0].lower(), "[person 1]")

        def masked(item: Any) -> Any:
            if isinstance(item, dict):
                return {key: masked(inner) for key, inner in item.items()}
            if isinstance(item, list):
                return list(map(masked, item))
            return pattern.sub(mask, item) if isinstance(item, str) else item

        return masked(value)

    def trace(self, trace: Trace) -> Trace:
        exchange = trace.exchange
        question, history, complaints, correction, response, contexts, error, session, calls = self.value(
            [
                trace.question,
                [message["content"] for message in trace.history],
                trace.complaints,
                trace.correction,
                exchange.response,
                exchange.retrieved_contexts,
                exchange.error,
                trace.traced.session,
                [[call.arguments, call.result] for call in exchange.tool_calls or ()],
            ]
        )
        masked = {
            "response": response,
            "retrieved_contexts": contexts,
            "error": error,
            "traced": trace.traced.replace(session=session),
            "tool_calls": [
                call.to_json() | {"arguments": arguments, "result": result}
                for call, (arguments, result) in zip(exchange.tool_calls or (), calls, strict=True)
            ],
        }
        return replace(
            trace,
            question=question,
            history=[message | {"content": text} for message, text in zip(trace.history, history, strict=True)],
            data=self.value(trace.data, keeps_shape=True),
            complaints=complaints,
            correction=correction,
            exchange=exchange.replace(**{name: value for name, value in masked.items() if exchange[name]}),
        )
