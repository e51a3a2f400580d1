import pytest

from harness.text import code, paths
from harness.text.example_values import without_example_values


@pytest.mark.parametrize(
    ("language", "source", "names"),
    [
        (
            "python",
            "import os, lumo\nc = lumo.Client(timeout=5)  # mine()\nprint(c.send(url, body=os.getenv('X')).ok, end='')",
            "lumo Client timeout send body ok",
        ),
        ("python", "def fetch(url, tries=3):\n    return get(url)\nfetch('a')", "get"),
        ("js", "const r = await api.load('x');\nconsole.log(r.rows.length)", "load rows"),
        ("sh", "$ export LUMO_KEY=abc\n$ cd my-app && lumo sync ./out --force -j 4", "LUMO_KEY sync --force -j"),
        ("yaml", "cache:\n  max_size: 10", "cache max_size"),
    ],
)
def test_code_is_held_to_its_names_and_not_to_its_values(language, source, names):
    assert [term.name for term in code.terms_of(source, language)] == names.split()


def test_a_keyword_must_be_one_in_the_evidence():
    (keyword,) = code.terms_in_prose("Pass `body=b'x'` and a path such as `/tmp/a.txt`, or `10.5`.")
    assert not keyword.is_in("Send the request body with content=.")
    assert keyword.is_in("Use the `body` argument.")


@pytest.mark.parametrize(
    ("path", "borne_out"),
    [
        ("~/.kv/conf/main.toml", True),
        ("conf/main.toml", True),
        ("backups/monday.db", True),
        ("~/.kv/conf/main.yaml", False),
        ("/etc/kv/main.toml", False),
        ("$HOME/.kv/conf/main.toml", True),
        (r"%LOCALAPPDATA%\kv\notes.txt", True),
        (r"%APPDATA%\kv", False),
    ],
)
def test_a_path_may_be_the_readers_own_but_not_a_near_miss(path, borne_out):
    known = r"Settings are read from ~/.kv/conf/main.toml, or from `%LOCALAPPDATA%\kv` on Windows."
    assert paths.altered_paths(f"Edit `{path}`.", known) == ([] if borne_out else [path])


@pytest.mark.parametrize(
    ("line", "unknown"),
    [
        ("kv lock --upgrade", ["--upgrade"]),
        ("kv lock --upgrade-package yaml", []),
        ("kv relock", ["relock"]),
        ("git clone --depth 1 URL && kv lock | wc -l", []),
    ],
)
def test_a_flag_is_held_only_to_a_text_that_shows_its_command(line, unknown):
    known = "Clone it with git, and run `kv lock --upgrade-package NAME`."
    assert [term.name for term in code.terms_of(line, "sh") if not term.is_in(known)] == unknown


@pytest.mark.parametrize(
    ("source", "question", "read"),
    [
        ("kv.put('size', 'big', ttl=300)", "How?", "kv.put(..., ..., ttl=...)"),
        ("kv.put('size', 'big', ttl=300)", "For 2 minutes?", "kv.put(..., ..., ttl=300)"),
        ("kv.put(name, text, mode='fast')", "How?", "kv.put(name, text, mode='fast')"),
        ("kv.connect(port=8081)", "How?", "kv.connect(port=8081)"),
    ],
)
def test_only_values_that_a_signature_leaves_open_are_taken_for_examples(source, question, read):
    passages = "Call `kv.put(key, value, ttl=60)`, after `kv.connect(port=8080)`."
    assert without_example_values(source, passages, question) == read
