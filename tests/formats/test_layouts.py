"""Other tools' files, at the door."""

import gzip
import json
from random import Random

import docx
import ir_measures
import pptx
import pytest

from harness.errors import HarnessError
from harness.formats.catalogs.catalog import read_catalog
from harness.formats.importing.goldens import read_cases, read_goldens
from harness.formats.importing.reading import Reading
from harness.formats.traces import TraceOptions, Unreadable, read_traces
from harness.records import TestCase as Case
from tests.helpers import FIXTURES, read, write

FILES = FIXTURES / "files"
ASKED, GIVEN = "Do you gift-wrap orders?", "We sell gift cards."


def goldens(path, **mapped):
    return [golden.to_json() for golden in read_goldens(path, reading=Reading(mapped))]


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("truth-column.jsonl", {"reference": "It opens at 7 am."}),
        ("must-not-contain.csv", {"reference": "No.", "must_not_include": ["guarantee"]}),
        ("llamaindex.json", {"reference": "At 7 am.", "reference_contexts": ["The depot opens at 7 am."]}),
        ("squad.json", {"id": "1", "reference": "7 am", "reference_contexts": ["The depot opens at 7 am."]}),
        ("bedrock.jsonl", {"user_input": "When does the depot open?", "reference": "At 7 am."}),
        ("mlflow-dataset.jsonl", {"user_input": "When does the depot open?", "reference": "At 7 am."}),
        ("langsmith-dataset.jsonl", {"user_input": ASKED, "reference": GIVEN}),
        ("openai-evals.jsonl", {"user_input": "When does the depot open?", "reference": "7 am"}),
        ("evidence-objects.jsonl", {"reference_context_ids": ["depot.pdf"]}),
        ("repeated-question.csv", {"reference": "At 7 am."}),
        ("two-sheets.xlsx", {"reference": "At 7 am."}),
        ("deepeval-conversation.csv", {"user_input": "When do you open?"}),
    ],
)
def test_a_known_layout_gives_its_golden(name, wanted):
    (golden,) = goldens(FILES / name)
    assert wanted.items() <= golden.items()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.csv", "Our set\n\nUser Prompt;Correct Response;Bot Answer;answer_score\nq;r;wrong;3\n"),
        ("g.jsonl", [{"query_text": "q", "gt": "r", "answer": "wrong", "question_type": "x"}]),
        ("g.json", {"v": 1, "sets": [{"topic": "t", "pairs": [{"question": "q", "answer": "r"}]}]}),
        ("g.jsonl", [{"input": {"question": "q"}, "expectedOutput": {"text": "r"}}]),
        ("g.yaml", "tests:\n  - vars: {query: q}\n    assert: [{type: equals, value: r}]\n"),
        ("g.csv", "```csv\nquestion,answer\nq,r\n```\n"),
        ("g.jsonl.gz", gzip.compress(b'{"question": "q", "answer": "r", "generated_answer": "wrong"}')),
    ],
)
def test_a_layout_that_is_not_declared_is_read_by_its_words(folder, name, content):
    (golden,) = goldens(write(name, content))
    assert (golden["user_input"], golden["reference"]) == ("q", "r")


def test_promptfoos_assertions_are_expectations():
    found = goldens(FILES / "promptfoo.csv")
    assert [found[0]["must_include"], found[1]["must_not_include"]] == [["Lisbon"], ["sorry"]]
    assert found[2]["criteria"] == ["is polite and gives one step"] and not any("reference" in row for row in found)


@pytest.mark.parametrize(
    ("source", "flag", "field", "value"),
    [
        (FILES / "expected-is-behaviour.json", "reference=answer", "reference", "It opens at 7 am."),
        (FILES / "id-is-document.csv", "reference_context_ids=id", "reference_context_ids", ["0"]),
        ("Nr;Frage;Antwort\n1;Wann?;Um sieben\n", "user_input=Frage", "user_input", "Wann?"),
        ("question,gold,ideal\nq,a,b\n", "reference=gold", "reference", "a"),
    ],
)
def test_a_doubtful_file_gives_the_map_that_reads_it(shop, cli, source, flag, field, value):
    path = write("g.csv", source) if isinstance(source, str) else source
    assert f"--map {flag}" in cli("goldens", "import", path, status=2).err
    assert len(read("goldens.json")) == 3
    cli("goldens", "import", path, "--map", flag)
    assert read("goldens.json")[3][field] == value


def test_a_dry_run_says_what_became_of_each_column_and_changes_nothing(shop, cli):
    printed = cli("goldens", "import", write("g.csv", "Prompt,Truth,Owner\nq,r,me\n"), "--dry-run").out
    assert all(line in printed for line in ("Prompt -> user_input", "Truth  -> reference", "Unused: Owner"))
    assert len(read("goldens.json")) == 3
    assert "no such column" in cli("goldens", "import", "g.csv", "--map", "reference=Trut", status=2).err


def test_a_stored_set_keeps_its_own_fields(folder):
    (golden,) = read_goldens(write("goldens.json", [{"user_input": "q", "truth": "a note", "gold": "another"}]))
    assert golden.reference is None and golden.truth == "a note"


def test_test_cases_are_read_whole_or_refused(shop, cli):
    assert {len(case.retrieved_contexts) for case in read_cases(FILES / "context-lists.csv", Reading())} == {2}
    assert read_cases(FILES / "azure-context.jsonl", Reading())[0].retrieved_contexts == ["The depot opens at 7 am."]
    assert read_cases(FILES / "unknown-response-column.jsonl", Reading())[0].response == "At noon."
    path = write("c.jsonl", [{"question": "q", "reference": "r", "run": {"sagte": "It is r."}}])
    assert "--map response=run.sagte" in cli("phase2", path, status=2).err
    assert "run.sagte -> response" in cli("phase2", path, "--map", "response=run.sagte").err


def test_a_catalog_has_every_column_of_a_table():
    assert [entry.content for entry in read_catalog(FILES / "product-catalog.csv")] == [
        "Ridge Tent\nprice: 250\ndescription: A tent for four people."
    ]
    assert read_catalog(FILES / "catalog-columns.csv")[0].text == "A wireless mouse.\nprice: $35\nwarranty: 2 years"


def test_a_catalog_takes_word_and_powerpoint_files(folder):
    word = docx.Document()
    word.add_heading("Prices", 1)
    table = word.add_table(2, 2)
    for cell, text in zip(
        (cell for row in table.rows for cell in row.cells), ("Tool", "Price", "Saw", "$45"), strict=True
    ):
        cell.text = text
    word.add_paragraph("They include tax.")
    word.save("a.docx")
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Returns", "Within 30 days"
    slide.notes_slide.notes_text_frame.text = "With a receipt."
    deck.save("b.pptx")
    assert [entry.content for entry in read_catalog(folder)] == [
        "Prices\n| Tool | Price |\n|---|---|\n| Saw | $45 |\n\nThey include tax.",
        "## Returns\n\nWithin 30 days\n\nWith a receipt.",
    ]


@pytest.mark.parametrize("kind", ["BEIR", "TREC"])
def test_a_collections_scores_are_those_of_ir_measures(shop, cli, kind):
    rng, words = Random(0), [f"w{letter}{other}" for letter in "abcd" for other in "xyz"]
    texts = {f"d{n}": " ".join(rng.choices(words, k=rng.choice([6, 60]))) for n in range(25)}
    asked = {f"q{n}": " ".join(rng.sample(words, 2)) for n in range(12)}
    judged = [
        (name, doc, grade)
        for name in asked
        for doc, grade in zip(rng.sample(list(texts), 8), (3, 2, 2, 1, 1, 1, 0, 0), strict=True)
    ]
    write("goldens.json", [])
    if kind == "BEIR":
        write(
            "set/corpus.jsonl",
            [{"_id": name, "title": "", "text": text, "metadata": {}} for name, text in texts.items()],
        )
        write("set/queries.jsonl", [{"_id": name, "text": text} for name, text in asked.items()])
        write(
            "set/qrels/test.tsv",
            "query-id\tcorpus-id\tscore\n" + "".join("{}\t{}\t{}\n".format(*row) for row in judged),
        )
        cli("goldens", "import", "set")
    else:
        write(
            "set/docs.trec",
            "".join(f"<DOC>\n<DOCNO> {name} </DOCNO>\n<TEXT>{text}</TEXT>\n</DOC>\n" for name, text in texts.items()),
        )
        write(
            "topics",
            "".join(
                f"<top>\n<num> Number: {name}\n<title> {text}\n<desc> More.\n</top>\n" for name, text in asked.items()
            ),
        )
        cli(
            "goldens",
            "import",
            "topics",
            "--qrels",
            write("qrels", "".join("{} 0 {} {}\n".format(*row) for row in judged)),
        )
    flags = "--catalog", "set", "--retrieval-only", "--retriever", "bm25", "--top-k", 5, "--set", "chunk_size=20"
    ours = cli("run", "--name", "r", *flags, "--json").json["suites"]["shop"]["metrics"]
    cli("export", "r", "run.txt")
    names = {"ndcg": "nDCG@5", "mrr": "RR", "retrieval_recall": "R@5", "retrieval_hit": "Success@5"}
    qrels, run = [ir_measures.Qrel(*row) for row in judged], list(ir_measures.read_trec_run("run.txt"))
    for name, theirs in names.items():
        assert 0 < ours[name]["mean"] == pytest.approx(ir_measures.parse_measure(theirs).calc_aggregate(qrels, run))


def trace_of(path):
    (trace,) = read_traces([path], TraceOptions(), Unreadable())
    return trace


@pytest.mark.parametrize(
    ("name", "complains", "contexts"),
    [
        ("langfuse-observations-table.jsonl", True, None),
        ("mlflow-trace.json", True, None),
        ("langfuse-blob.jsonl.gz", True, None),
        ("phoenix-default.csv", False, ["Gift cards cost $10."]),
        ("openllmetry-rag.jsonl", False, ["Gift cards cost $10."]),
        ("langgraph-state.jsonl", False, None),
        ("langsmith-model-feedback.jsonl", False, None),
    ],
)
def test_a_trace_gives_the_users_own_question(name, complains, contexts):
    trace = trace_of(FILES / name)
    assert (trace.question, trace.answer, bool(trace.complaints), trace.contexts) == (ASKED, GIVEN, complains, contexts)


MESSAGE = [{"role": "user", "content": ASKED}]
GEMINI = {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": GIVEN}]}}]}


@pytest.mark.parametrize(
    "steps",
    [
        [
            {
                "gen_ai.operation.name": "chat",
                "gen_ai.prompt": f"system: Be brief.\nuser: {ASKED}",
                "gen_ai.completion": GIVEN,
            }
        ],
        [
            {
                "langsmith.span.kind": "chain",
                "gen_ai.prompt": {"question": ASKED},
                "gen_ai.completion": {"output": GIVEN},
            }
        ],
        [
            {
                "openinference.span.kind": "LLM",
                "input.value": {"contents": [{"role": "user", "parts": [{"text": ASKED}]}]},
                "output.value": GEMINI,
            }
        ],
        [
            {"openinference.span.kind": "TOOL", "input.value": {"query": "gift wrap"}, "output.value": "None."},
            {"openinference.span.kind": "LLM", "input.value": MESSAGE, "output.value": GIVEN},
        ],
        [
            {"openinference.span.kind": "RETRIEVER", "input.value": ASKED, "output.value": ["Cards cost $10."]},
            {"openinference.span.kind": "LLM", "input.value": f"Use: Cards cost $10.\n{ASKED}", "output.value": GIVEN},
        ],
    ],
    ids=["OpenLIT", "LangSmith", "Gemini", "a tool's argument", "a filled prompt"],
)
def test_spans_of_any_instrumentation_give_the_exchange(folder, steps):
    spans = [
        {
            "trace_id": "t",
            "span_id": str(n),
            "start_time": n,
            "attributes": {key: value if isinstance(value, str) else json.dumps(value) for key, value in step.items()},
        }
        for n, step in enumerate(steps, 1)
    ]
    trace = trace_of(write("t.jsonl", spans))
    assert (trace.question, trace.answer) == (ASKED, GIVEN)


def said(text):
    return {"parts": [{"text": text}]}


@pytest.mark.parametrize(
    ("columns", "wanted"),
    [
        ({"expected_source": "hours.md"}, {"reference_context_ids": ["hours.md"]}),
        ({"relevant_files": ["a.md", "b.md"]}, {"reference_context_ids": ["a.md", "b.md"]}),
        ({"gold_document": "Shop Rules", "doc_retrieved": "True"}, {"reference_context_ids": ["Shop Rules"]}),
        ({"gold_document": GIVEN}, {"reference_contexts": [GIVEN]}),
        ({"expected_retrieved_context": [{"doc_uri": "a"}]}, {"reference_context_ids": ["a"]}),
        ({"chunk_text": GIVEN}, {"reference_contexts": [GIVEN]}),
        ({"answer_contains": ["cards"]}, {"must_include": ["cards"]}),
        ({"answerable": False, "reference": ""}, {"expect": "abstain"}),
        ({"is_out_of_scope": "yes"}, {"expect": "abstain"}),
        ({"expected_behaviour": "refuse", "actual": GIVEN}, {"expect": "refuse", "response": GIVEN}),
        ({"expected_behaviour": "Is polite."}, {}),
        ({"should_refuse": 1}, {"expect": "refuse"}),
        (
            {"answer": "no", "supporting_facts": [["Gifts", 0]], "context": [["Tents", ["Big."]], ["Gifts", [GIVEN]]]},
            {"reference": "no", "reference_context_ids": ["Gifts"]},
        ),
    ],
)
def test_evidence_and_behaviour_are_known_by_name_and_value(folder, columns, wanted):
    (golden,) = goldens(write("g.jsonl", [{"question": ASKED} | columns]))
    assert {name: golden[name] for name in golden.keys() & Case.model_fields.keys() - {"id", "user_input"}} == wanted


def test_a_scored_answer_does_not_become_the_reference(folder):
    path = write("g.csv", "question,answer,faithfulness\nq,wrong,0.1\n")
    with pytest.raises(HarnessError, match="--map response=answer"):
        goldens(path)
    assert "reference" not in goldens(path, response="answer")[0]
    assert goldens(path, reference="answer")[0]["reference"] == "wrong"
    assert goldens(write("h.csv", "question,answer,min_score\nq,r,0.5\n"))[0]["reference"] == "r"


CHECKED = {"vars": {"query": "q", "context": "file://a.md"}, "assert": [{"type": "equals", "value": "r"}]}


@pytest.mark.parametrize(
    "content",
    [
        {"run": {"testCases": [{"input": "q", "expectedOutput": "r"}], "scores": [{"metric": "m"}]}},
        {"prompts": ["Answer {{query}}"], "providers": ["p"], "tests": [CHECKED]},
        {
            "results": {
                "prompts": [{"raw": "Answer {{query}}"}],
                "results": [
                    {"prompt": {"raw": "Answer q"}, "response": {"output": "no"}, "vars": {"query": "q"}}
                    | {"testCase": CHECKED}
                ],
            }
        },
        {"eval_cases": [{"conversation": [{"user_content": said("q"), "final_response": said("r")}]}]},
    ],
    ids=["DeepEval's run", "promptfoo's config", "promptfoo's results", "ADK"],
)
def test_records_are_found_inside_an_envelope(folder, content):
    (golden,) = goldens(write("g.json", content))
    assert (golden["user_input"], golden["reference"]) == ("q", "r") and "reference_contexts" not in golden


def test_adks_conversation_keeps_each_turn(folder):
    turns = [{"userContent": said(text), "finalResponse": said(text.upper())} for text in "ab"]
    (golden,) = goldens(write("g.json", {"evalCases": [{"conversation": turns}]}))
    assert golden["turns"] == [{"user_input": "a", "reference": "A"}, {"user_input": "b", "reference": "B"}]


def test_a_nested_context_of_a_case_was_retrieved(folder):
    path = write("c.jsonl", [{"inputs.query": "q", "inputs.response": "a", "inputs.context": GIVEN}])
    assert read_cases(path, Reading())[0].retrieved_contexts == [GIVEN]


def step(name, attributes, parent=None):
    return {"trace_id": "t", "span_id": name, "parent_id": parent, "start_time": name, "attributes": attributes}


def call(given, returned, kind="LLM"):
    return {"openinference.span.kind": kind, "input.value": given, "output.value": returned}


def in_parts(side, role, text):
    at = f"llm.{side}_messages.0.message"
    return {f"{at}.role": role, f"{at}.contents.0.message_content.text": text}


def as_json(side, role, text):
    return {f"gen_ai.{side}.0.role": role, f"gen_ai.{side}.0.content": json.dumps([{"text": text}])}


CHAIN = step("1", call(ASKED, GIVEN, "CHAIN"))
MODEL = {"gen_ai.request.model": "m"}


@pytest.mark.parametrize(
    "content",
    [
        [
            step(
                "1",
                MODEL
                | in_parts("input", "user", ASKED)
                | in_parts("output", "model", GIVEN)
                | as_json("completion", "model", GIVEN),
            )
        ],
        [step("1", MODEL | as_json("prompt", "user", ASKED) | as_json("completion", "model", GIVEN))],
        [step("1", {"acme.tokens.prompt": "9", "acme.prompt": ASKED, "acme.response.text": GIVEN})],
        [step("1", call(f"Use the notes.\nCards cost $10.\n\nQuestion: {ASKED}\nHelpful answer:", GIVEN))],
        [step("1", call(ASKED, GIVEN)), step("2", call("Classify this.", "D", "UNKNOWN"), "1")],
        [step("1", call(ASKED, ASKED, "CHAIN")), step("2", call(ASKED, GIVEN), "1")],
        {"spans": [CHAIN]},
        {"message": "Done.", "data": {"id": "t", "input": ASKED, "output": GIVEN, "observations": []}},
        {"output": [], "extra": {"trace": {"info": {"trace_id": "t"}, "data": {"spans": [CHAIN]}}}},
    ],
    ids=["parts", "JSON parts", "any vendor", "labelled", "inner step", "passed on", "spans", "status", "enclosed"],
)
def test_the_exchange_is_found_in_any_wrapping(folder, content):
    trace = trace_of(write("t.json", content))
    assert (trace.question, trace.answer) == (ASKED, GIVEN)
