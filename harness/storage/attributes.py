"""The lines of .gitattributes that send the workspace's files to `harness merge`, where that is installed."""

from pathlib import Path

from harness.storage import files, labels, releases, votes

DRIVER = "harness"
FILE = ".gitattributes"


def write(root: Path, goldens: str = "goldens.json") -> None:
    """Adds the lines that the file lacks."""
    names = [releases.log_of(Path(goldens)).as_posix(), labels.FILE, votes.FILE, "review.jsonl", "rejected.jsonl"]
    names += [Path(goldens).as_posix()] if goldens.lower().endswith((".json", ".jsonl")) else []
    path = root / FILE
    known = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    lines = [f"/{name.replace(' ', '[[:space:]]')} merge={DRIVER}" for name in names]
    files.write_text(path, (f"{line}\n" for line in [*known, *(line for line in lines if line not in known)]))
