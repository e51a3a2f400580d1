import base64
import gzip
import os
import tempfile
from pathlib import Path

import pytest

import harness
from harness.formats.loading.readers import read_rows
from harness.formats.traces.mask import masked
from harness.labelling.labels import Labels
from tests.doubles.server import Raw, completion
from tests.helpers import FAKE_JUDGE, questions, read, write

# Joined here, so that no scanner takes this file for a leak.
KEYS = [
    "sk-" + "proj-Zq81LmN4vT7xWc2RbY9dKe",
    "ghp" + "_8fJ2kLq0ZxVb7NmW3eRt6YuI1oPa5SdF4gHc",
    "AKIA" + "QWERTYUIOPASDFGH",
    "xoxb" + "-2048117733-9fKq2LmZx81TbV",
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxMjM0NSJ9.dBjftJeZ4CVP-mB92K27uhbUJU1p1r",
    "Xk29fLqZ81mNc4Vt7YbR0wEu",
]


def stored(folder):
    return b"".join(
        path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix not in (".py", "", ".yaml")
    )


@pytest.mark.parametrize("how", ["raise RuntimeError(f'failed: {secret}')", "return f'I use {secret}', [secret]"])
@pytest.mark.parametrize(
    ("line", "secret", "hidden"),
    [
        ("APP_TOKEN=plain-words-1", "dotenv.dotenv_values('.env')['APP_TOKEN']", "plain-words-1"),
        ("export DB='postgres://app:Tr0ub4dor@db/shop'", "dotenv.dotenv_values('.env')['DB']", "Tr0ub4dor"),
        ("", "os.environ.setdefault('LATE_API_KEY', 'set-in-the-' + 'call')", "set-in-the-call"),
        ("", "'mysql://root:' + 'n0t-in-env@db'", "n0t-in-env"),
        ("", "'Authorization: Basic ' + base64.b64encode(b'ann:hunter2').decode()", "YW5uOmh1bnRlcjI"),
    ],
)
def test_a_targets_secrets_reach_no_file(folder, cli, monkeypatch, how, line, secret, hidden):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    write(".env", line)
    write("goldens.json", questions(1))
    write("app.py", f"import base64, dotenv, os\ndef answer(question):\n    secret = {secret}\n    {how}\n")
    printed = cli("run", "--name", "r", "--target", "app.py:answer", "--judge", FAKE_JUDGE, status=None)
    cli("gate", "r", "--junit", "junit.xml", status=None)
    assert "[hidden]" in Path("junit.xml").read_text()
    assert hidden.encode() not in stored(folder) + (printed.out + printed.err).encode()


def test_the_basic_header_of_a_urls_login_is_hidden_when_echoed_bare(folder, cli, server):
    write("goldens.json", questions(1))
    server.reply = lambda _: Raw(200, {"answer": server.headers[-1]["authorization"].split()[1]})
    cli("phase1", "--name", "r", "--target", server.url.replace("://", "://bob:sesame@"))
    assert server.headers[0]["authorization"] == f"Basic {base64.b64encode(b'bob:sesame').decode()}"
    assert read("phase1/r/cases.jsonl")[0]["response"] == "[hidden]"


def test_a_header_that_is_no_secret_stays_in_a_hosted_models_answer(shop, cli, server):
    server.reply = lambda _: completion("Northwind ships free. Connect to postgres://user:password@host.")
    other = f"suites.shop.target={{url: '{server.url}', headers: {{X-Tenant: Northwind}}}}"
    cli("phase1", "--name", "a", "--set", other)
    cli("phase1", "--name", "b", "--model", "m", "--base-url", server.url)
    assert (
        read("phase1/b/cases.jsonl")[0]["response"] == "Northwind ships free. Connect to postgres://user:password@host."
    )


@pytest.mark.models
def test_mine_masks_what_users_pasted(folder, cli):
    pasted = [f"Why is {key} refused?" for key in KEYS] + [
        "My password is hunter2!x, help",
        "I sent api_key=00ab12cd34ef56ab78",
    ]
    write(
        "log.jsonl",
        [{"question": f"{text} ({n})", "answer": text, "thumbs_down": True} for n, text in enumerate(pasted)],
    )
    cli("goldens", "mine", "log.jsonl")
    queue = Path("review.jsonl").read_text()
    assert len(read("review.jsonl")) == len(pasted)
    assert not [secret for secret in (*KEYS, "hunter2", "00ab12cd34ef56ab78") if secret[-7:] in queue]


@pytest.mark.parametrize(
    "text",
    [
        "How do I call getUserByEmailAddressAsync2 in sk-learn-compatible-estimators?",
        "Order 550e8400-e29b-41d4-a7b6-4466a5440abc and commit 8055f9e2273c19005ec89abcdef012.",
        "The password reset link is broken, and my key is stuck. Basic training costs extra.",
        "2024-01-02 " * 2000,
    ],
)
def test_masking_leaves_names_ids_and_dates(text):
    assert masked(text) == text


def test_a_key_in_scored_cases_or_in_options_reaches_no_file(folder, cli):
    fields = "    api_key: str = ''\n    key: str = ''\n    def score(self, case, findings):\n        return True\n"
    write("mine.py", f"import dataclasses, harness\n@dataclasses.dataclass\nclass Reachable(harness.Metric):\n{fields}")
    case = {"user_input": f"Is\n{KEYS[1]} valid?", "response": f"Use {KEYS[0]}.", "must_include": ["valid"]}
    options = {"reachable": {"api_key": "plain-words-2", "key": "category"}}
    settings = {"metrics": ["rubric", "mine.py:Reachable"], "metric_options": options}
    write("configs/default.yaml", {"suites": {"default": settings}})
    for _ in range(2):
        results = harness.score([case | {"retrieved_contexts": [KEYS[3]]}], name="r")
    Labels(results).record([(results.cases[0], True)])
    cli("gate", "r", "--junit", "junit.xml", status=1)
    assert not [key for key in (*KEYS, "plain-words-2") if key.encode() in stored(folder)]
    assert b"category" in stored(folder)


def test_a_golden_with_a_key_is_asked_as_it_is_and_resumes(folder):
    asked, golden = [], {"id": "g", "user_input": f"Is {KEYS[0]} valid?", "must_include": ["so"]}
    for _ in range(2):
        harness.run(name="r", goldens=[golden], target=lambda text: asked.append(text) or "so", metrics="rubric")
        (folder / "phase2/r/summary.json").unlink()  # as if it had been stopped
    assert asked == [golden["user_input"]] and KEYS[0].encode() not in stored(folder)


@pytest.mark.parametrize("name", ["log.jsonl.gz", "log.csv.gz"])
def test_a_gzipped_log_is_never_unpacked_onto_the_disk(folder, monkeypatch, name):
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    lines = "question,answer\nWhy?,So.\nHow?,So.\n" if "csv" in name else '{"question": "Why?"}\n' * 2
    rows = read_rows(write(name, gzip.compress(lines.encode())), ["question"])
    assert next(rows).values["question"] == "Why?"
    assert [path.name for path in folder.iterdir()] == [name]
