import sqlite3
from contextlib import closing

import pytest

from tests.helpers import SHOP_CATALOG, embedded, read, write


def zeroed(path):
    path.write_bytes(bytes(path.stat().st_size))


def halved(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def without_vectors(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM embeddings_queue")


@pytest.mark.parametrize(
    ("size", "pattern", "damage"),
    [
        (0, "*/chroma.sqlite3", halved),
        (0, "*/chroma.sqlite3", without_vectors),
        (0, "*/*/header.bin", zeroed),
        (1200, "*/*/data_level0.bin", zeroed),
        (1200, "*/*/link_lists.bin", halved),
        (1200, "*/*/*.pickle", lambda path: path.unlink()),
    ],
)
def test_a_damaged_index_is_built_again(shop, cli, size, pattern, damage):
    write("catalog/entries.json", SHOP_CATALOG + [{"id": n, "text": f"u{n} v{n} w{n}."} for n in range(size)])
    flags = "phase1", "--retriever", "dense", "--retrieval-only", "--name"
    cli(*flags, "first")
    embedded()
    assert "Warning" not in cli(*flags, "second").err
    assert not embedded()
    (path,) = (shop / ".harness/index").glob(pattern)
    damage(path)
    assert "is damaged" in cli(*flags, "third").err
    assert [case["retrieved_context_ids"][0] for case in read("phase1/third/cases.jsonl")] == ["drill", "saw", "ladder"]
