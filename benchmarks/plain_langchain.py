"""The default retrieval beside plain LangChain: `python -m benchmarks.plain_langchain COLLECTION`.

It needs `pip install langchain-chroma langchain-huggingface`. Both sides start a process, cut the catalog into chunks
of the same size, index them with the same model, and retrieve five for each golden.
"""

import sys
from pathlib import Path

from benchmarks import data
from benchmarks.commands import processor_seconds, retrieval_seconds
from benchmarks.common import print_table, scratch
from harness.config import Suite
from harness.config.schema import ENGLISH_EMBEDDER


def retrieve_plainly(collection: Path) -> None:
    from langchain_chroma import Chroma
    from langchain_huggingface import HuggingFaceEmbeddings
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    from harness.models import hub

    suite = Suite()
    tokenizer = hub.tokenizer(ENGLISH_EMBEDDER)
    splitter = RecursiveCharacterTextSplitter(
        chunk_size=suite.chunk_size,
        chunk_overlap=suite.chunk_overlap,
        length_function=lambda text: len(tokenizer.encode(text, add_special_tokens=False).ids),
    )
    chunks = splitter.create_documents([entry["text"] for entry in data.rows(collection / "catalog.jsonl")])
    embeddings = HuggingFaceEmbeddings(model_name=str(hub.folder(ENGLISH_EMBEDDER)))
    store = Chroma.from_documents(chunks, embeddings, persist_directory="chroma")
    for golden in data.rows(collection / "goldens.jsonl"):
        store.similarity_search(golden["user_input"], k=5)


def main(collection: Path) -> None:
    ours = retrieval_seconds(Path(), collection)
    with scratch() as folder:
        plain = processor_seconds(folder, Path(), "-m", "benchmarks.plain_langchain", collection.resolve(), "plain")
    print_table(["golden-harness", "LangChain", "Ratio"], [[f"{ours:.0f} s", f"{plain:.0f} s", f"{ours / plain:.2f}"]])


if __name__ == "__main__":
    (retrieve_plainly if sys.argv[2:] == ["plain"] else main)(Path(sys.argv[1]))
