"""Cuts the corpus and the public sets into the judge's pieces: `python -m training.prepare DATA PREPARED.jsonl`.

Each prepared row has a `shape`, which tells `draws` what it can be made into.
"""

import sys
from pathlib import Path

from benchmarks import data
from harness.judges.local import pieces
from harness.records import Json, Message
from harness.text.language import Language, named
from training.sources import is_held_back, sources

_REPLY_LISTS = ("giving", "lacking", "declining", "answers", "declines", "off_topic")
_CLAIM_LISTS = ("supported", "contradicted", "asides")
_LEAST_OVERLAP = 3  # characters of a marked span that make a piece marked


def _pieces(response: str, language: Language) -> list[Json]:
    return [
        {"text": piece.text, "kind": piece.kind, "start": piece.start, "end": piece.end}
        for piece in pieces.of_response(response, language)
    ]


def _texts(response: str, language: Language) -> list[str]:
    return [piece.text for piece in pieces.of_response(response, language)]


def _reference(reference: str, language: Language) -> list[str]:
    return [piece.text for piece in pieces.of_reference(reference, language)]


def _written(row: Json, language: Language) -> Json:
    lines = [
        {
            "kind": line["kind"],
            "contexts": line.get("contexts", []),
            "gives": line.get("gives", []),
            "pieces": _pieces(line["text"], language),
            "twins": [_pieces(twin, language) for twin in line.get("contradicted", ())],
        }
        for line in row["sentences"]
    ]
    inventions = [
        {"after": extra["after"], "pieces": _pieces(extra["text"], language)} for extra in row.get("unsupported", ())
    ]
    reference = [_reference(sentence, language) for sentence in row["reference"]]
    return {"shape": "written", "lines": lines, "inventions": inventions, "reference": reference}


def _labelled(row: Json, language: Language) -> Json:
    """A public row. A piece that overlaps a span which its annotators marked is `false`, or `unchecked`."""
    own = _pieces(row["response"], language)
    for field, mark in (("unsupported_spans", "false"), ("unchecked_spans", "unchecked")):
        for span in (text.strip() for text in row.get(field) or () if text.strip() in row["response"]):
            start = row["response"].index(span)
            for piece in own:
                overlap = min(start + len(span), piece["end"]) - max(start, piece["start"])
                if overlap >= min(_LEAST_OVERLAP, len(span), piece["end"] - piece["start"]):
                    piece[mark] = True
    return {"shape": "labelled", "pieces": own} | {
        name: row.get(name) for name in ("label", "contradicted", "no_claim")
    }


def _shaped(row: Json, language: Language) -> Json:
    if "sentences" in row:
        return _written(row, language)
    if "giving" in row or "declines" in row:
        replies = {name: [_texts(text, language) for text in row[name]] for name in _REPLY_LISTS if name in row}
        return {"shape": "replies", "reference": _reference(row.get("reference", ""), language)} | replies
    if "supported" in row:
        claims = {name: [_pieces(text, language) for text in row.get(name, ())] for name in _CLAIM_LISTS}
        return {"shape": "claims", **claims}
    if "known" in row:
        return {"shape": "retrieved", "known": row["known"], "reference": _reference(row["reference"], language)}
    if "sample_reply" in row:
        return {"shape": "replies", "reference": [], "declines": [_texts(row["sample_reply"], language)]}
    if "retrieved_contexts" in row:
        return _labelled(row, language)
    references = [_reference(text, language) for text in (row["reference"], *row.get("also_correct", ()))]
    response = _texts(row["response"], language)
    return {"shape": "short", "response": response, "references": references, "label": row["label"]}


def prepared(source: str, row: Json) -> Json:
    history = [Message(role=turn["role"], content=turn["content"]) for turn in row.get("history") or ()]
    language = row.get("language", "en")
    return {
        "source": source,
        "group": row["group"],
        "language": language,
        "question": pieces.in_conversation(row["user_input"], history),
        "passages": row.get("retrieved_contexts", []),
    } | _shaped(row, named(language))


if __name__ == "__main__":
    rows = [
        prepared(source, row)
        for source, own in sources(Path(sys.argv[1]))
        for row in own
        if not is_held_back(source, row)
    ]
    print(f"Wrote {len(rows)} rows to {data.write_rows(Path(sys.argv[2]), rows)}.")
