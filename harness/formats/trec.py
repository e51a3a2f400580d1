"""Retrieval test collections in BEIR's and TREC's files, and runs in TREC's."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from harness.errors import HarnessError
from harness.formats.loading.readers import valid_rows
from harness.formats.loading.rows import Row, field_name
from harness.records import TestCase
from harness.records.cases import GRADES
from harness.text.reading import read_text

log = logging.getLogger(__name__)
CORPUS = "corpus.jsonl"


def is_beir(folder: Path) -> bool:
    return (folder / "queries.jsonl").is_file() and (folder / "qrels").is_dir()


def _judgments(path: Path) -> dict[str, dict[str, int]]:
    """BEIR's `query document grade` under a header, or TREC's `query 0 document grade`."""
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        parts = [part.strip() for part in line.split("\t")] if "\t" in line else line.replace(",", " ").split()
        if len(parts) in (3, 4) and re.fullmatch(r"-?\d+(?:\.0+)?", parts[-1]):
            grades[parts[0]][parts[-2]] = int(float(parts[-1]))
        elif line.strip() and (grades or len(parts) not in (3, 4)):
            raise HarnessError(f"{path}, line {number}: this is no judgment. Write it as: query 0 document grade")
    return grades


def _topics(path: Path) -> dict[str, str]:
    """JSON Lines, TREC's `<top>` records, or lines of an id and a query."""
    if path.suffix.lower() in (".jsonl", ".json"):
        rows = (
            {field_name(name): value for name, value in row.values.items()}
            for row in valid_rows(path, ("text", "query"))
        )
        return {str(row.get("id", row.get("query_id"))): str(row.get("text") or row.get("query") or "") for row in rows}
    text = read_text(path)
    if "<top>" not in text.lower():
        return dict(line.split(None, 1) for line in text.split("\n") if len(line.split()) > 1)
    topics = re.findall(r"(?is)<num>\s*(?:Number:)?\s*([^\s<]+).*?<title>\s*(?:Topic:)?([^<]*)", text)
    return {name: " ".join(title.split()) for name, title in topics}


def _splits(folder: Path) -> dict[str, Path]:
    """A sweep chooses on dev, so a collection that has only test judgments gives them as dev."""
    files = {path.stem: path for path in sorted((folder / "qrels").glob("*.tsv"))}
    if not files:
        raise HarnessError(f"{folder / 'qrels'} holds no .tsv file. Give the judgments with --qrels.")
    chosen = (
        {name: files[name] for name in ("dev", "test")}
        if {"dev", "test"} <= files.keys()
        else {"dev": files.get("test") or next(iter(files.values()))}
    )
    for path in set(files.values()) - set(chosen.values()):
        log.warning("%s was left out. To take it, give it with --qrels.", path)
    return chosen


def queries(source: Path, qrels: Path | None) -> Iterator[Row]:
    """A golden for each query that has a relevant document."""
    topics = _topics(source / "queries.jsonl" if source.is_dir() else source)
    unpadded = {name.lstrip("0"): text for name, text in topics.items() if name.isdigit()}
    for split, path in ({"dev": qrels} if qrels else _splits(source)).items():
        judged = {
            name: {doc: grade for doc, grade in own.items() if grade > 0} for name, own in _judgments(path).items()
        }
        # Topic files write `051` where judgments write `51`, and the judgments' name is the one that scorers know.
        topics = {name: unpadded[name.lstrip("0")] for name in judged if name.lstrip("0") in unpadded} | topics
        kept = {name: grades for name, grades in judged.items() if grades and name in topics}
        if not kept:
            raise HarnessError(
                f"{path} has no relevant document for any query of {source}. Check that their ids match."
            )
        if len(kept) < len(judged):
            log.warning(
                "%s: left out %d queries that have no text or no relevant document.", path, len(judged) - len(kept)
            )
        for name, grades in kept.items():
            values = {
                "id": name,
                "user_input": topics[name].strip(),
                "reference_context_ids": list(grades),
                GRADES: grades,
            }
            yield Row(f"{path}, query {name}", values | {"split": split})


def documents(path: Path) -> Iterator[tuple[str, str, str]]:
    """The id, title and text of each of TREC's `<DOC>` records."""
    for record in re.split(r"(?i)</DOC>", read_text(path)):
        if number := re.search(r"(?i)<DOCNO>\s*([^<]*?)\s*</DOCNO>", record):
            title = re.search(r"(?is)<(TITLE|HEADLINE)>(.*?)</\1>", record)
            body = record[number.end() :].replace(title[0], "") if title else record[number.end() :]
            heading, text = (
                " ".join(re.sub(r"<[^<>]*>", " ", part).split()) for part in (title[2] if title else "", body)
            )
            yield number[1], heading, text or heading


def _token(text: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), text)


def run_lines(cases: Sequence[TestCase], name: str) -> Iterator[str]:
    """A document stands once, at the place of its best chunk."""
    for case in (case for case in cases if not case.repeat):
        ranked = list(dict.fromkeys(case.retrieved_context_ids or ()))
        for rank, document in enumerate(ranked, 1):
            yield f"{_token(case.id)} Q0 {_token(document)} {rank} {len(ranked) - rank + 1} {_token(name)}\n"


def qrels_lines(cases: Sequence[TestCase]) -> Iterator[str]:
    for case in (case for case in cases if not case.repeat):
        for document in dict.fromkeys(case.reference_context_ids):
            yield f"{_token(case.id)} 0 {_token(document)} {case.grades.get(document, 1)}\n"
