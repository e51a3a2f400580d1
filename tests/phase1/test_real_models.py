import pytest

from tests.helpers import read, write

pytestmark = pytest.mark.models
SMALL = "google/flan-t5-small"


def test_the_main_job_on_real_models(starter, cli):
    printed = cli("run", "--name", "r", "--id", "g002,g005")
    assert "2 of 2 goldens passed" in printed.out
    cases, scores = read("phase1/r/cases.jsonl"), read("phase2/r/scores.jsonl")
    assert "899" in cases[1]["response"]
    assert scores[1]["passed"]
    assert scores[1]["scores"]["faithfulness"]["claims"][0]["passages"]
    assert len(read("phase2/r/summary.json")["models"]["HuggingFaceTB/SmolLM2-360M-Instruct"]) == 40
    assert "Verdicts: faithfulness" in cli("show", "r", "g005").out


def test_a_two_entry_question_loses_recall_at_top_k_1(starter, cli):
    def recall(top_k):
        flags = "--retrieval-only", "--id", "g004", "--top-k", top_k, "--metrics", "context_recall", "--json"
        return cli("run", *flags).json["suites"]["support"]["metrics"]["context_recall"]["mean"]

    assert recall(1) < recall(3) == 1


def test_a_label_is_picked_and_a_prompt_too_long_is_one_cases_error(starter, cli):
    write(
        "g.json",
        [{"id": "short", "user_input": "Refund my card."}, {"id": "long", "user_input": "Refund my card. " * 400}],
    )
    cli("phase1", "--name", "r", "--goldens", "g.json", "--suite", "triage", "--model", SMALL, status=3)
    short, long = read("phase1/r/cases.jsonl")
    assert short["response"] in ("payment", "basic_admin", "complex")
    assert long["response"] is None
    assert "too long" in long["error"]


def test_sampling_follows_the_seed_and_not_the_batch(starter, cli):
    def responses(*changes):
        flags = [
            part
            for change in ("cache=false", "generator.temperature=1.5", "generator.max_tokens=6", *changes)
            for part in ("--set", change)
        ]
        cli(
            "phase1",
            "--name",
            "r",
            "--overwrite",
            "--id",
            "g001,g004",
            "--repeats",
            2,
            "--retriever",
            "bm25",
            "--model",
            SMALL,
            *flags,
        )
        return [case["response"] for case in read("phase1/r/cases.jsonl")]

    first = responses()
    assert len(set(first)) == 4
    assert first == responses("generator.batch_size=1") != responses("seed=1")


def test_sharing_a_prompts_opening_changes_no_reply():
    from harness.models.language_model import LocalLanguageModel

    model = LocalLanguageModel.load("HuggingFaceTB/SmolLM2-360M-Instruct")
    opening = " ".join(f"Shelf {number} holds {number * 3} jars." for number in range(1, 9))
    prompts = [
        f"{opening} How many jars are on shelf 2?",
        f"{opening} Which shelf holds 21 jars, if you would be so kind?",
    ]

    def replies(batch, labels=()):
        result = model.generate(batch, seeds=[0, 0], temperature=0, max_tokens=8, labels=list(labels))
        return [generation.text for (generation,) in result.generations]

    assert replies(prompts) == replies(prompts[:1]) + replies(prompts[1:])
    assert replies(["What is the capital of France? One word."], ["Berlin", "Paris", "Buenos Aires"]) == ["Paris"]


def test_a_model_that_is_only_partly_cached_is_completed_once(tmp_path, monkeypatch):
    from harness.models import hub

    asked = []

    def snapshot(name, allow_patterns, revision, local_files_only=False, dry_run=False, tqdm_class=None):
        if dry_run:
            return []
        asked.append(local_files_only)
        if not local_files_only:
            (tmp_path / "model.safetensors").touch()
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot)
    monkeypatch.setattr(hub, "own_cache", lambda: tmp_path)
    assert hub.folder("some/model") == hub.folder("some/model") == tmp_path
    assert asked.count(False) == 1 and asked[-1]
