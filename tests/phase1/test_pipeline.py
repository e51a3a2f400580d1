import subprocess
import sys

import numpy as np
import pytest

from harness.formats.catalogs.catalog import Entry
from harness.retrieval.chunks import chunk
from tests.doubles.llama import free_port, serving
from tests.helpers import SHOP_CATALOG, SHOP_GOLDENS, embedded, read, replace, write

RANDOM_EMBEDDINGS = """
import numpy as np
class Embeddings:
    def embed_query(self, text):
        return np.random.default_rng(int(text)).standard_normal(96)
    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]
embeddings = Embeddings()
"""


def contexts(name):
    return [case["retrieved_context_ids"] for case in read(f"phase1/{name}/cases.jsonl")]


def test_the_index_follows_the_catalog(shop, cli):
    embedded()
    cli("phase1")
    assert len(embedded()) == 4
    cli("phase1")
    assert embedded() == []
    write("catalog/entries.json", [SHOP_CATALOG[0] | {"text": "The Alder drill costs $90."}, *SHOP_CATALOG[2:]])
    printed = cli("phase1", "--name", "after", "--top-k", 9, "--retriever", "dense")
    assert embedded() == ["Alder drill\nThe Alder drill costs $90."]
    assert sorted(contexts("after")[1]) == ["drill", "ladder", "returns"]
    assert "2 golden(s) are stale: drill, saw" in printed.err


def test_another_chunk_size_gets_its_own_index(shop, cli):
    cli("phase1")
    cli("phase1", "--set", "chunk_size=16")
    embedded()
    cli("phase1")
    assert embedded() == []


def test_chunks_fit_keep_their_title_and_lose_no_sentence():
    sentences = [f"Shelf {number} holds some jars." for number in range(40)]
    chunks = chunk([Entry("e", "Pantry", " ".join(sentences))], 20, 0, lambda text: len(text.split()))
    assert all(len(item.text.split()) <= 20 and item.text.startswith("Pantry\n") for item in chunks)
    assert " ".join(item.text.removeprefix("Pantry\n") for item in chunks) == " ".join(sentences)


@pytest.mark.parametrize("scan_from", [5000, 1000])
def test_dense_search_finds_the_true_neighbours(folder, cli, monkeypatch, scan_from):
    monkeypatch.setattr("harness.retrieval.index.SCAN_FROM", scan_from)
    write("vectors.py", RANDOM_EMBEDDINGS)
    write("c.jsonl", [{"id": n, "text": str(n)} for n in range(3000)])
    write("goldens.json", [{"id": n, "user_input": str(n), "reference": "x"} for n in range(5000, 5020)])
    cli(
        "phase1",
        "--name",
        "r",
        "--catalog",
        "c.jsonl",
        "--retrieval-only",
        "--retriever",
        "dense",
        "--top-k",
        10,
        "--set",
        "embedding.model=vectors.py:embeddings",
    )
    vectors = np.array([np.random.default_rng(n).standard_normal(96) for n in (*range(3000), *range(5000, 5020))])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    assert contexts("r") == np.argsort(-vectors[3000:] @ vectors[:3000].T)[:, :10].astype(str).tolist()


@pytest.mark.parametrize(
    "retriever", ["dense", "bm25", "hybrid", "mmr", pytest.param("rerank", marks=pytest.mark.models)]
)
def test_each_retriever_finds_the_entry_and_ranks_the_same_at_any_depth(shop, cli, retriever):
    for top_k in (1, 4):
        cli("phase1", "--name", top_k, "--retriever", retriever, "--top-k", top_k, "--retrieval-only")
    assert contexts("1") == [["drill"], ["saw"], ["ladder"]] == [ids[:1] for ids in contexts("4")]


def test_mmr_passes_over_a_near_copy(shop, cli):
    write("catalog/copy.json", [SHOP_CATALOG[0] | {"id": "copy"}])
    for retriever in ("dense", "mmr"):
        cli("phase1", "--name", retriever, "--retriever", retriever, "--id", "drill", "--set", "mmr_lambda=0.3")
    assert set(contexts("dense")[0]) == {"drill", "copy"} != set(contexts("mmr")[0])


def test_a_langchain_retriever_needs_no_catalog(shop, cli):
    write(
        "mine.py",
        "from langchain_core.documents import Document\nfrom langchain_core.runnables import RunnableLambda\n"
        "retriever = RunnableLambda(lambda q: [Document(t, metadata={'source': t}) for t in 'abc'])\n",
    )
    cli("phase1", "--name", "r", "--retriever", "mine.py:retriever", "--set", "catalog=null")
    assert contexts("r") == [["a", "b"]] * 3


def test_no_expectation_reaches_the_prompt(shop, cli):
    cli("phase1", "--name", "a")
    write("goldens.json", [golden | {"reference": "Zebra.", "must_include": ["zebra"]} for golden in SHOP_GOLDENS])
    cli("phase1", "--name", "b")
    before, after = (
        [(case["prompt"], case["response"]) for case in read(f"phase1/{name}/cases.jsonl")] for name in "ab"
    )
    assert before == after


def test_flags_select_goldens_and_holdout_runs_only_on_request(shop, cli):
    write("goldens.json", [*SHOP_GOLDENS[:2], SHOP_GOLDENS[2] | {"split": "holdout"}])
    for flags, ids in [
        ((), ["drill", "saw"]),
        (("--split", "holdout"), ["ladder"]),
        (("--id", "saw"), ["saw"]),
        (("--limit", 1), ["drill"]),
        (("--tag", "price", "--repeats", 2), ["drill", "drill", "saw", "saw"]),
    ]:
        cli("phase1", "--name", "r", "--overwrite", *flags)
        assert [case["id"] for case in read("phase1/r/cases.jsonl")] == ids


def test_only_the_failed_goldens_of_a_run_can_be_run_again(shop, cli):
    replace("catalog/entries.json", "$45", "$46")
    cli("run", "--name", "a")
    cli("phase1", "--name", "b", "--failed", "a")
    assert [case["id"] for case in read("phase1/b/cases.jsonl")] == ["saw"]


def test_a_chroma_server_gives_the_same_contexts(shop, cli, tmp_path):
    port, chroma = free_port(), sys.executable.rpartition("python")[0] + "chroma"
    url = f"http://127.0.0.1:{port}"
    flags = "--retriever", "dense", "--top-k", 4
    with serving(
        [chroma, "run", "--path", str(tmp_path / "db"), "--host", "127.0.0.1", "--port", str(port)],
        f"{url}/api/v2/heartbeat",
    ):
        cli("phase1", "--name", "served", *flags, "--set", f"chroma.url={url}")
    assert not (shop / ".harness/index").exists()
    cli("phase1", "--name", "embedded", *flags)
    assert contexts("served") == contexts("embedded")
    assert "Check the server" in cli("phase1", "--set", f"chroma.url={url}", status=2).err


def test_help_imports_no_model_library():
    code = (
        "import sys\nfrom harness.cli import main\ntry:\n    main(['--help'])\n"
        "except SystemExit:\n    print(*sys.modules)"
    )
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "typer" in loaded
    assert not loaded & {
        "torch",
        "transformers",
        "sentence_transformers",
        "chromadb",
        "langchain_core",
        "onnxruntime",
        "numpy",
    }


def test_a_label_file_with_no_suite_runs_as_the_suite_named(starter, cli):
    write("app.py", "def answer(question):\n    return 'Payment.'\n")
    write("mine.csv", "id,message,expected\n1,refund,payment\n2,help,complex\n")
    summary = cli("run", "--goldens", "mine.csv", "--suite", "triage", "--target", "app.py:answer", "--json").json
    assert summary["suites"]["triage"]["confusion"]["complex"]["payment"] == 1
