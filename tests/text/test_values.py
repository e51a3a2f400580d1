import pytest

from harness.judges.local import figures
from harness.text import code, quantities


@pytest.mark.parametrize(
    ("claim", "evidence", "read"),
    [
        ("It weighs 1,500 g.", "It weighs 1.5 kg.", "It weighs 1.5 kg."),
        ("You have two weeks.", "Within 14 days.", "You have 14 days."),
        ("Sales were $2.5 million.", "Sales: $2,500,000", "Sales were $2,500,000."),
        ("It shuts at 5:30 pm.", "Open 09:00-17:30", "It shuts at 17:30."),
        ("It is due on 3 March 2025.", "Due: 2025-03-03", "It is due on 2025-03-03."),
        ("Keep it under 77 °F.", "Store below 25 °C.", "Keep it under 25 °C."),
        ("It takes 75 minutes.", "Allow 1 hour and 15 minutes.", "It takes 1 hour and 15 minutes."),
        ("It takes 2 hours 30 minutes.", "Allow 150 minutes.", "It takes 150 minutes."),
        ("You have 21 days.", "Within twenty-one (21) days, or 2 months abroad.", "You have 21 days."),
        ("You get $60 minus $4.", "Of the $60, we keep $4.", "You get $60 minus $4."),
        ("It costs forty-nine dollars.", "It costs $49.", "It costs forty-nine dollars."),
        ("It takes 3-5 days.", "From 3 to 5 business days.", "It takes 3-5 days."),
        ("It costs $49.", "price: 49", "It costs $49."),
        ("It sold over 1 million.", "It sold 1.2 million.", "It sold over 1 million."),
        ("It plays 32 hours in total.", "It plays 8 hours, and 24 more.", "It plays 8 hours plus 24 in total."),
        ("Pro costs $30 more.", "Basic is $19. Pro is $49.", "Pro costs $49 minus $19 more."),
    ],
)
def test_an_equal_figure_is_put_into_the_evidences_form(claim, evidence, read):
    assert figures.against(claim, evidence, "", ()) == figures.Figures(read, [], False)


@pytest.mark.parametrize(
    ("claim", "evidence", "disputed"),
    [
        ("It costs €49.", "It costs $49.", True),
        ("Store it at 20 °C.", "Store it at -20 °C.", True),
        ("The dose is 250 g.", "The dose is 250 mg.", True),
        ("Sales were $3 billion.", "Sales were $3 million.", True),
        ("It opens at 9 pm.", "It opens at 9 am.", True),
        ("It has 5 TB.", "It has 5 GB.", True),
        ("It costs $68.", "Basic is $19. Pro is $49.", False),
        ("It is due on 4 March.", "It is due on 3 March.", False),
    ],
)
def test_another_sign_currency_unit_or_scale_is_another_figure(claim, evidence, disputed):
    found = figures.against(claim, evidence, "", ())
    assert (len(found.unfounded), found.disputed, found.claim) == (1, disputed, claim)


@pytest.mark.parametrize(
    ("given", "wanted", "question", "same"),
    [
        ("$1,577 million", "$1577.00", "In USD millions?", True),
        ("$8,738 million", "$8.70", "In USD billions?", True),
        ("-1.53%", "-0.02", "", True),
        ("0.663", "0.66", "", True),
        ("$49.20", "$49", "", False),
        ("$9.94", "$9.90", "", False),
        ("€49", "$49", "", False),
        ("20", "-20", "", False),
    ],
)
def test_a_figure_may_be_rounded_only_as_its_reference_is(given, wanted, question, same):
    assert figures.gives(*quantities.find(given), *quantities.find(wanted), question) is same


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


@pytest.mark.parametrize(
    ("reference", "read"),
    [
        ("Call kv.put(key, ttl=N).", "Call kv.put(key, ttl=30)."),
        ("Call kv.put(key, ttl=5).", "Call kv.put(key, ttl=5)."),
    ],
)
def test_a_placeholder_in_a_reference_takes_the_responses_value(reference, read):
    assert code.filled(reference, "Like so: kv.put(key, ttl=30)") == read
