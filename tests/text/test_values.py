import pytest

from harness.text import code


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
        ("sh", "$ export LUMO_KEY=abc\n$ cd my-app && lumo sync ./out --force -j 4", "LUMO_KEY lumo sync --force -j"),
        ("yaml", "cache:\n  max_size: 10", "cache max_size"),
    ],
)
def test_code_is_held_to_its_names_and_not_to_its_values(language, source, names):
    assert [term.name for term in code.terms_of(source, language)] == names.split()


def test_a_keyword_must_be_one_in_the_evidence():
    keyword, _ = code.terms_in_prose("Pass `body=b'x'` and a path such as `/tmp/a.txt`, or `10.5`.")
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
    ],
)
def test_a_path_may_be_the_readers_own_but_not_a_near_miss(path, borne_out):
    (term,) = code.terms_in_prose(f"Edit `{path}`.")
    assert term.is_in("Settings are read from ~/.kv/conf/main.toml.") is borne_out
