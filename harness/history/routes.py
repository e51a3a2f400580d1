"""The pages of runs, sweeps and comparisons, and their cases."""

from collections import Counter, defaultdict
from contextlib import suppress
from functools import lru_cache

from fastapi import APIRouter, Request, Response

from harness.comparing import decisions, preference
from harness.comparing.pairing import Pairing
from harness.errors import HarnessError
from harness.frontend.notices import warnings_given
from harness.frontend.site import RUNS_KEPT, Here, RunNames, Site, reply
from harness.history.runs import Runs
from harness.labelling.labels import Labels
from harness.records import Fields, Json, Summary, Sweep
from harness.report import chart, figures, html
from harness.report.cases import CaseViews
from harness.report.results import Results
from harness.storage import votes
from harness.storage.label_keys import response_hash
from harness.storage.runs import read_document

router = APIRouter()
_TREND = 30


def views_of(site: Site, *names: str) -> CaseViews:
    """Gives the cases of one run, or of several compared with the first."""
    if not names:
        raise HarnessError("Choose two runs to compare.")
    with site.reading:
        return _viewed(*map(site.results, names))


@lru_cache(RUNS_KEPT)
def _viewed(first: Results, *others: Results) -> CaseViews:
    if not others:
        return CaseViews([first])
    compared = decisions.compare(first, *others)
    return CaseViews(others, first, compared.get("comparisons", [compared]))


def read_ahead(site: Site) -> None:
    """Reads the newest two runs, which are the likeliest to be opened and compared."""

    def read() -> None:
        with suppress(HarnessError, OSError):
            for summary in Runs(site.workspace.root).summaries()[:-3:-1]:
                views_of(site, summary.name)

    site.later("read ahead", read)


def _figure(summary: Summary, suite: str) -> Json | None:
    own = summary.suites[suite]
    name = next(iter(figures.headlines([own.metrics], 1)), None)
    if name is None or own.metrics[name].mean is None:
        return None
    errors = own.causes.get("error", 0)
    return {
        "metric": name,
        **own.metrics[name].to_json(),
        "goldens": own.goldens,
        "errors": errors,
        "lost": errors >= own.cases,
    }


def _comparable(points: list[Json]) -> list[Json]:
    """The runs of the usual selection of each golden set. One of a few goldens, or of errors alone, is no trend."""
    points = [point for point in points if not point["lost"]]
    sizes: dict[str, Counter[int]] = defaultdict(Counter)
    for point in points:
        sizes[point["run"]["goldens"]["hash"]][point["goldens"]] += 1
    # The whole set is the usual one as soon as it has been run twice.
    usual = {version: max(counts, key=lambda size: (counts[size] > 1, size)) for version, counts in sizes.items()}
    return [point for point in points if point["goldens"] == usual[point["run"]["goldens"]["hash"]]][-_TREND:]


def _listing(stored: Runs) -> Json:
    """Newest first, with a sweep's runs under the sweep. A trend holds the runs that belong to no sweep."""
    sweeps = {sweep.name: sweep for sweep in stored.sweeps()}
    summaries = {summary.name: summary for summary in stored.summaries()}
    groups: dict[tuple[str, bool], list[Json]] = defaultdict(list)
    trends: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for entry in stored.history():
        if (summary := summaries.get(entry["name"])) is None:
            continue
        entry["figures"] = {suite: figure for suite in summary.suites if (figure := _figure(summary, suite))}
        entry["cases"] = sum(suite.cases for suite in summary.suites.values())
        groups[entry["sweep"] or entry["name"], bool(entry["sweep"])].append(entry)
        for suite, figure in entry["figures"].items() if not entry["sweep"] else ():
            trends[suite, figure["metric"]].append(figure | {"run": entry})
    listed = [
        {"sweep": sweeps.get(name) if is_sweep else None, "runs": runs} for (name, is_sweep), runs in groups.items()
    ]
    comparable = {key: _comparable(points) for key, points in trends.items()}
    return {
        "groups": listed[::-1],
        "trends": {key: points for key, points in comparable.items() if len(points) > 1},
        "unfinished": stored.unfinished(),
    }


@router.get("/")
def listing(site: Here) -> Response:
    read_ahead(site)
    with warnings_given() as damaged:
        runs = _listing(Runs(site.workspace.root))
    return site.page("runs.html", **runs, damaged=dict.fromkeys(damaged))


@router.get("/api/state")
def state(site: Here) -> Response:
    """What the list of runs watches: the runs in progress, and which are scored."""
    scored = []
    for name in ("summary", "sweep"):
        for path in site.workspace.root.glob(f"phase2/*/{name}.json"):
            with suppress(FileNotFoundError):  # the run is being overwritten
                scored.append([path.parent.name, path.stat().st_mtime])
    return reply({"unfinished": Runs(site.workspace.root).unfinished(), "scored": sorted(scored)})


def _with_votes(site: Site, comparison: Fields) -> Fields:
    """Opening a page calls no model, so only people's votes count here."""
    if not site.workspace.path(votes.FILE).exists():
        return comparison
    pairing = Pairing(site.results(comparison["baseline"]), site.results(comparison["candidate"]))
    with suppress(HarnessError), site.working(judge="local") as (_, context):
        if (result := preference.preference(pairing, context)).votes["decided"]:
            return dict(comparison.items()) | {"preference": result}
    return comparison


def _report(site: Site, names: list[str], sweep: Sweep | None = None) -> Response:
    views = views_of(site, *names)
    summary = views.runs[-1].summary
    about = {name: figures.about(name, summary) for suite in summary.suites.values() for name in suite.metrics}
    shown: Json = html.overview(views, sweep) | {"comparisons": [_with_votes(site, one) for one in views.comparisons]}
    return site.page("report.html", **shown, data={"runs": names, "about": about})


@router.get("/runs/{name}")
def run(site: Here, name: str) -> Response:
    return _report(site, [name])


@router.get("/sweeps/{name}")
def sweep(site: Here, name: str) -> Response:
    swept = read_document(site.folder(name) / "sweep.json", Sweep)
    if not (site.workspace.folder("phase2", swept.recommended) / "summary.json").exists():
        return site.page("sweep.html", sweep=swept, chart=chart.of_sweep(swept))
    return _report(site, [swept.recommended], swept)


@router.get("/compare")
def compare(site: Here, runs: RunNames) -> Response:
    return _report(site, runs)


@router.get("/api/cases")
def cases(site: Here, request: Request, runs: RunNames, start: int = 0, count: int = 50) -> Response:
    views = views_of(site, *runs)
    rows = views.find(request.query_params)
    totals = {"matches": len(rows), "total": len(views.listed), "options": views.options}
    return reply(totals | {"rows": rows[start : start + count]})


@router.get("/api/case")
def one_case(
    site: Here, request: Request, runs: RunNames, case: str, repeat: int | None = None, of: str | None = None
) -> Response:
    views = views_of(site, *runs)
    if (view := views.get(case, repeat, of)) is None:
        return reply(None)
    row, (own, scores) = view
    given = Labels(site.results(row["run"])).given(own)
    item = views.entry(row, own, scores) | {"hash": response_hash(own), "given": given}
    return reply({"item": item} | _neighbours(views, row, request))


def _neighbours(views: CaseViews, row: Json, request: Request) -> Json:
    rows = views.find(request.query_params)
    at = next((index for index, other in enumerate(rows) if other is row), None)
    return {} if at is None else {"before": rows[at - 1] if at else None, "after": next(iter(rows[at + 1 :]), None)}
