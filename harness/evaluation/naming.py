"""Names a scoring that was given no name, so that it never replaces one that was scored another way."""

from itertools import chain, count

from harness.config import secrets
from harness.records import Json
from harness.storage import runs
from harness.storage.runs import ScoredRun
from harness.storage.workspace import Workspace, safe_name


def settings_of(run: ScoredRun, today: Json) -> Json:
    """A run's settings, to be held against today's. A judge's version is no difference if it gave no verdict."""
    stored: Json = secrets.public(run.manifest.settings)
    if stored["judge"] != today["judge"] and not any(
        s.judge and s.value is not None for row in run.scores for s in row.scores.values()
    ):
        return stored | {
            "judge": stored["judge"] | {key: today["judge"][key] for key in today["judge"].keys() & {"version"}}
        }
    return stored


def free_name(workspace: Workspace, name: str, settings: Json) -> str:
    """A source's name, with a suffix if that was already scored another way."""

    def stored(candidate: str) -> Json | None:
        folder = workspace.folder("phase2", candidate)
        return settings_of(ScoredRun(folder), settings) if (folder / "run.json").exists() else None

    def fits(candidate: str) -> bool:
        old = stored(candidate)
        return not any(runs.differences(old, settings)) if old else not workspace.folder("phase2", candidate).exists()

    if fits(name):
        return name
    first = stored(name) or settings
    if first["judge"]["name"] != settings["judge"]["name"]:
        suffix = safe_name(settings["judge"]["name"])
    else:
        suffix = "rescored" if first["cases"] == settings["cases"] else "again"
    return next(filter(fits, chain([f"{name}-{suffix}"], (f"{name}-{suffix}-{number}" for number in count(2)))))
