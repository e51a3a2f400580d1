"""A merge in the terminal."""

import shlex

from harness.merging.fields import Clash, Side
from harness.merging.merge import Progress, described
from harness.records import Json
from harness.report.console import choose, say


def _conflict(conflict: Json) -> None:
    what = f"both sides changed `{conflict['field']}`" if conflict["field"] else "one side removed it, one changed it"
    say(f"\nGolden {conflict['id']}: {what}", "bold")
    say(f"  ours:   {conflict['ours']}\n  theirs: {conflict['theirs']}")


def side_for(clash: Clash) -> Side | None:
    _conflict(described("", clash))
    try:
        chosen = choose(["ours", "theirs", "later"])
    except EOFError:
        return None
    return None if chosen == "later" else "ours" if chosen == "ours" else "theirs"


def progress(result: Progress) -> None:
    if result.merged:
        say(f"Merged {', '.join(dict.fromkeys(result.merged))}.")
    for note in result.notes:
        say(note, "yellow")
    for conflict in result.conflicts:
        _conflict(conflict)
    if result.conflicts:
        name = shlex.quote(result.conflicts[0]["name"])
        say(f"\nSettle each with `harness merge --ours {name}` or --theirs, or on the app's page /merge.")
    if result.others:
        say(f"Settle {', '.join(result.others)} with git, then go on as git says.")
    if result.is_done and result.finished:
        say(f"The {result.finished} is finished.", "green")
    elif result.is_done and not result.merged:
        say("Git has not stopped on any file, so there is nothing to merge.")
