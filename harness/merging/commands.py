"""`harness merge`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from harness.frontend.flags import CONFIG, Outcome, command, new_app, option, plan_for, said
from harness.planning.spec import RunSpec

if TYPE_CHECKING:
    from harness.merging.fields import Clash, Side

app = new_app()
Taken = Annotated[list[str] | None, option("Settle a conflict with this side: ID.FIELD, ID or `all`.")]


@command(app, *CONFIG, "goldens")
def merge(
    spec: RunSpec,
    ours: Taken = None,
    theirs: Taken = None,
    install: Annotated[bool, option("Make this command git's merge driver for the workspace.", "--install")] = False,
    driver: Annotated[
        tuple[Path, Path, Path, str] | None, option("How git calls it: base, ours, theirs and the path.", hidden=True)
    ] = None,
) -> Outcome:
    """Finish a git merge or rebase that stopped on the goldens, the labels, the queue or the release log."""
    from harness.merging import merge as merging
    from harness.merging import terminal

    def choose(clash: "Clash") -> "Side | None":
        for name in (clash.name, clash.id, "all"):
            if name in (ours or ()) or name in (theirs or ()):
                return "ours" if name in (ours or ()) else "theirs"
        return terminal.side_for(clash) if sys.stdin.isatty() else None

    if install:
        merging.install(plan_for(spec))
        return said({"installed": True}, "Git now merges the workspace's files with it. Commit .gitattributes.")
    progress = merging.as_driver(*driver) if driver else merging.Merge(plan_for(spec)).finish(choose)
    return Outcome(vars(progress), lambda: terminal.progress(progress), 0 if progress.is_done else 1)
