import json
import shutil
import sys
from pathlib import Path

from harness.runtime.plugins import load_object
from tests.doubles import fakes

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
HARNESS = [sys.executable, "-m", "harness"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FAKE_JUDGE = fakes.SETTINGS["judge.name"]

SHOP_CATALOG = [
    {"id": "drill", "title": "Alder drill", "text": "The Alder drill costs $80. The Alder drill weighs 2 kg."},
    {"id": "saw", "title": "Birch saw", "text": "The Birch saw costs $45. The Birch saw cuts oak."},
    {"id": "ladder", "title": "Cedar ladder", "text": "The Cedar ladder has 9 rungs. The Cedar ladder folds flat."},
    {"id": "returns", "title": "Returns", "text": "Returns are accepted for 30 days. A refund takes one week."},
]
SHOP_GOLDENS = [
    {
        "id": name,
        "user_input": question,
        "reference": answer,
        "reference_contexts": [answer],
        "reference_context_ids": [name],
        "tags": [tag],
    }
    for name, question, answer, tag in [
        ("drill", "The Alder drill costs what?", "The Alder drill costs $80.", "price"),
        ("saw", "The Birch saw costs what?", "The Birch saw costs $45.", "price"),
        ("ladder", "The Cedar ladder has how many rungs?", "The Cedar ladder has 9 rungs.", "size"),
    ]
]
SHOP_CONFIG = {
    "suites": {
        "shop": {
            "catalog": "catalog",
            "top_k": 2,
            "prompt_text": "{context}\n{question}",
            "embedding": {"model": fakes.SETTINGS["embedding.model"]},
            "generator": {"model": fakes.SETTINGS["generator.model"]},
        }
    },
    "judge": {"name": FAKE_JUDGE},
    "mask_people": False,
}
SHY_APP = """
def shy(question):
    return ("It costs $80." if "drill" in question else ""), ["It costs $80."]
def bold(question):
    return ("Nobody sells rungs." if "ladder" in question else "It costs $80."), ["It costs $80."]
"""


def write(name, content):
    """Text and bytes as they are; a list to a .jsonl file as lines; anything else as JSON, which is YAML too."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jsonl" and isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    elif not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2) + "\n"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(name):
    with Path(name).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file] if str(name).endswith(".jsonl") else json.load(file)


def replace(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def embedded():
    """The texts that the fake embedder has been given since this was last called."""
    texts = load_object(fakes.SETTINGS["embedding.model"], ROOT).embedded
    taken = list(texts)
    texts.clear()
    return taken


def questions(count, **fields):
    return [{"id": f"q{n}", "user_input": f"Question {n}?", "must_include": ["so"]} | fields for n in range(count)]


def scored_file(name, outcomes, *flags, cli, **fields):
    """A scored run in which golden n passes if outcomes[n] does."""
    rows = [
        row | {"response": "so" if good else "no"}
        for row, good in zip(questions(len(outcomes), **fields), outcomes, strict=True)
    ]
    cli("phase2", write(f"{name}.jsonl", rows), "--metrics", "rubric", *flags)
