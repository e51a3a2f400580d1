"""The recipe, the export and the batches, on a DeBERTa with two tiny layers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from harness.judges.local.readers import ENGLISH_READER, Reader
from harness.models import hub
from harness.models.reader.inputs import Reading, Tokens, encode
from harness.models.reader.running import Batcher, ReaderModel
from harness.storage.cache import Cache
from training import draws, prepare
from training.sources import WRITTEN, is_held_back, written_rows

pytestmark = pytest.mark.heavy

ROWS = written_rows(Path("no public data"))
PUBLIC = [
    {
        "response": "It is red. It is tall.",
        "retrieved_contexts": ["It is red."],
        "label": 0,
        "unsupported_spans": ["tall"],
    },
    {"response": "Red.", "reference": "red", "label": 1},
    {"reference": "red", "retrieved_contexts": ["It is red.", "It is tall."], "known": [True, False]},
]
READINGS = [
    Reading("Is it red?", ("It is red. " * count, "It is 2 m tall."), ("It is red.", "It is 3 m tall."))
    for count in (1, 20, 150)
] + [Reading("Is it red?", None, ("Yes.",), ("It is.",)), Reading("", (), ("",))]


@pytest.fixture(scope="module")
def rows():
    written = [prepare.prepared(WRITTEN, row) for row in ROWS[::150] + [row for row in ROWS if "declines" in row][::40]]
    return written + [prepare.prepared("public", row | {"group": "g", "user_input": "Is it red?"}) for row in PUBLIC]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    folder = tmp_path_factory.mktemp("base")
    tokenizer = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    trainer = trainers.WordLevelTrainer(vocab_size=500, special_tokens=["[PAD]", "[CLS]", "[SEP]", "[UNK]"])
    tokenizer.train_from_iterator((str(row) for row in ROWS[::50]), trainer)
    tokenizer.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    positions = {"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"]}
    version_3 = {"share_att_key": True, "norm_rel_ebd": "layer_norm", "position_biased_input": False}
    config = DebertaV2Config(
        vocab_size=500, initializer_range=0.1, pooler_hidden_size=128, **sizes, **positions, **version_3
    )
    DebertaV2ForSequenceClassification(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def readers(rows, base, tmp_path_factory):
    from training import recipe

    folder = tmp_path_factory.mktemp("readers")
    plans = [replace(plan, like=plan.like.model_copy(update={"base": str(base)}), rank=2) for plan in recipe.PLANS]
    recipe.train_all(rows[::3] + rows[-8:], folder, plans)
    return {path.name: Reader.read(path) for path in folder.iterdir()}


def network_of(reader):
    from harness.models.reader.network import Network

    return Network.load(Path(reader.base, "model.safetensors"), reader.adapter)


def encoded(reading, base):
    return encode(reading, partial(Tokens, tokenizer=hub.tokenizer(str(base))))


def test_every_shape_of_row_gives_examples_with_a_label_for_each_unit(rows, base):
    assert {row["shape"] for row in rows} == {"written", "replies", "claims", "labelled", "short", "retrieved"}
    examples = draws.draw(rows, 0, english=True) + draws.draw(rows, 0, english=False)
    assert all(len(one.labels) == encoded(one.reading, base).unit_count for one in examples)
    assert examples == draws.draw(rows, 0, english=True) + draws.draw(rows, 0, english=False)


def test_about_one_subject_in_seven_is_held_back_whole():
    held_back = {row["group"] for row in ROWS if is_held_back(WRITTEN, row)}
    assert 0.1 < len(held_back) / len({row["group"] for row in ROWS}) < 0.2


def test_the_network_equals_the_librarys_before_training(base):
    import torch
    from safetensors.torch import load_file
    from transformers import AutoModel

    from harness.models.reader.network import Network

    ids = torch.tensor([encoded(READINGS[2], base).ids])
    with torch.no_grad():
        ours = Network(load_file(base / "model.safetensors"), rank=2).states(ids, torch.zeros_like(ids))
        theirs = AutoModel.from_pretrained(base).eval()(input_ids=ids).last_hidden_state
    assert ids.shape[1] > 512 and torch.allclose(ours, theirs, atol=0.02)


def test_training_lowers_the_loss(rows, base):
    from safetensors.torch import load_file

    from harness.models.reader.network import Network
    from training.train import train

    network = Network(load_file(base / "model.safetensors"), rank=2)
    examples = draws.draw(rows, 0, english=True)[-6:] * 40
    losses = train(network, examples, hub.tokenizer(str(base)), rate=1e-2, step_tokens=1200)
    assert np.mean(losses[-10:]) < np.mean(losses[:10]) / 2


def test_the_recipe_writes_three_readers_whose_export_reads_as_the_network_does(readers, base):
    assert sorted(readers) == ["english", "english-large", "multilingual"]
    reader = readers[ENGLISH_READER.name]
    inputs = [encoded(reading, base) for reading in READINGS]
    on_processor = ReaderModel(reader.base, reader.adapter, Cache()).load()
    for one, (units, reply) in zip(inputs, network_of(reader).predict(inputs, 4000), strict=True):
        exported_units, exported_reply = on_processor(one)
        assert np.allclose(exported_units, units, atol=0.05) and np.allclose(exported_reply, reply, atol=0.05)


def test_threads_share_batches_and_each_gets_its_own_result(readers, base):
    network, sizes = network_of(readers[ENGLISH_READER.name]), []
    inputs = [encoded(reading, base) for reading in READINGS] * 4
    alone = [network.predict([one], 4000)[0][0] for one in inputs]
    network.register_forward_pre_hook(lambda _, arguments: sizes.append(len(arguments[0])))
    with ThreadPoolExecutor(len(inputs)) as pool:
        together = [units for units, _ in pool.map(Batcher(network), inputs)]
    assert max(sizes) > 1
    assert all(np.allclose(*pair, atol=1e-4) for pair in zip(alone, together, strict=True))
