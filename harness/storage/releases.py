"""The lines of a golden set's release log. A release is known by its hash, since a merge may give it another number.

Each line holds only what it changed. Its set is that of all the lines up to it, but for those that its `without`
numbers, which were on another branch.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from harness.records import Json, digest
from harness.storage import files
from harness.text.reading import has_conflict_markers

SUFFIX = ".log.jsonl"


def log_of(goldens: Path) -> Path:
    return goldens.with_name(goldens.stem + SUFFIX)


def read(log: Path) -> list[Json]:
    return list(files.read_lines(log))


@lru_cache(maxsize=4)
def _numbers(log: Path, stamp: object) -> dict[str, int]:
    return {} if has_conflict_markers(log) else {release["hash"]: release["version"] for release in read(log)}


def number_of(goldens: Path, content_hash: str) -> int | None:
    """The number that the release of a set has today."""
    log = log_of(goldens).resolve()
    return _numbers(log, files.stamp(log)).get(content_hash)


def has_clashing_numbers(releases: Sequence[Json]) -> bool:
    return len({release["version"] for release in releases}) < len(releases)


def predecessors(release: Json, releases: Sequence[Json]) -> list[Json]:
    """The releases that one was made on top of."""
    other_branch = release.get("without", ())
    return [one for one in releases if one["version"] < release["version"] and one["version"] not in other_branch]


def states_after(releases: Sequence[Json]) -> dict[str, Json]:
    """The hash and the split of each golden, after these releases."""
    states: dict[str, Json] = {}
    for release in releases:
        states |= release["goldens"]
        for name in release["removed"]:
            states.pop(name, None)
    return states


def _identity(release: Json) -> str:
    return digest({name: value for name, value in release.items() if name not in ("version", "without")})


def joined(*logs: Sequence[Json]) -> list[Json]:
    """Every release of some logs once, numbered by date, and each after those that it was made on top of."""
    releases: dict[str, Json] = {}
    earlier: dict[str, set[str]] = {}
    for log in logs:
        names = {id(release): _identity(release) for release in log}
        for release in log:
            releases[names[id(release)]] = release
            earlier.setdefault(names[id(release)], {names[id(one)] for one in predecessors(release, log)})

    def place(name: str) -> tuple[str, int, str]:
        return max(releases[one]["date"] for one in (name, *earlier[name])), len(earlier[name]), name

    ordered, lines = sorted(releases, key=place), []
    for number, name in enumerate(ordered, 1):
        without = [at for at, other in enumerate(ordered[: number - 1], 1) if other not in earlier[name]]
        own = {field: value for field, value in releases[name].items() if field != "without"}
        lines.append(own | {"version": number} | ({"without": without} if without else {}))
    return lines
