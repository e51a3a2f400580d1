"""The command that shows a catalog as it is indexed."""

from typing import Annotated

from harness.errors import HarnessError, choices
from harness.frontend.flags import CONFIG, Outcome, argument, command, new_app, option
from harness.planning.spec import RunSpec

app = new_app()


@command(app, *CONFIG, "suite", "catalog", "map")
def catalog(
    spec: RunSpec,
    entry: Annotated[str | None, argument("An entry's id.", "ID")] = None,
    chunks: Annotated[bool, option("Show the entry's chunks.", "--chunks")] = False,
) -> Outcome:
    """List the catalog's entries, or show one as it is indexed."""
    from harness.planning.engine import working
    from harness.planning.plan import plan_of
    from harness.report.console import say, table
    from harness.report.figures import shorten
    from harness.retrieval.library import catalog_of, library_of

    with working(plan := plan_of(spec)) as context:
        suite = plan.config.suite(plan.suite)
        entries = catalog_of(suite, context).by_id
        if entry is None:
            rows = [[item.id, len(item.content), shorten(item.content, 70)] for item in entries.values()]
            listed = {"entries": [{"id": item.id, "title": item.title, "text": item.text} for item in entries.values()]}
            return Outcome(listed, lambda: table(["id", ">characters", "it begins"], rows))
        if entry not in entries:
            raise HarnessError(f"The catalog has no entry '{entry}'. {choices(entry, entries)}")
        texts = [entries[entry].content]
        if chunks:
            texts = [chunk.text for chunk in library_of(suite, context).chunks if chunk.entry_id == entry]
    return Outcome({"id": entry, "texts": texts}, lambda: say("\n\n──────\n\n".join(texts)))
