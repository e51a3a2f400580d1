"""Writes a new workspace."""

from pathlib import Path

from harness.errors import HarnessError
from harness.storage import attributes

_PARTS = ("goldens.json", "goldens.log.jsonl", "catalog", "configs")
_IGNORED = b".harness/\n__pycache__/\n/monitor/\n/phase1/*\n!/phase1/baseline/\n/phase2/*\n!/phase2/baseline/\n"
_EMPTY = {
    "goldens.json": b"[]\n",
    "catalog/default/.gitkeep": b"",
    "configs/default.yaml": b"""\
# Put your documents into catalog/default, and your questions into goldens.json.
suites:
  default:
    catalog: catalog/default
    prompt: configs/prompts/rag.txt
    retriever: hybrid
    top_k: 3
    # target: app.py:answer    # your own application, in place of the four lines above
""",
}


def _samples() -> dict[str, bytes]:
    """A wheel carries the repository's own workspace, and an editable install finds it in place."""
    package = Path(__file__).parents[1]
    root = package / "starter" if (package / "starter").is_dir() else package.parent
    paths = [path for part in _PARTS for path in (root / part, *sorted((root / part).rglob("*")))]
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
    }


def init(folder: Path, *, empty: bool = False) -> list[str]:
    """Returns the files written. It writes none if it would have to replace one."""
    samples = _samples()
    contents = _EMPTY | {"configs/prompts/rag.txt": samples["configs/prompts/rag.txt"]} if empty else samples
    if taken := [name for name in contents if (folder / name).exists()]:
        raise HarnessError(f"{folder / taken[0]} already exists. Choose an empty folder.")
    if not (folder / ".gitignore").exists():
        contents = contents | {".gitignore": _IGNORED}
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    attributes.write(folder)
    return [*contents, attributes.FILE]
