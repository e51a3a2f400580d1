"""A run in the terminal: its scorecard, and one case in full."""

import json
import shlex

from harness.analysis.outcomes import case_outcome, golden_outcomes
from harness.analysis.rows import ScoredCase
from harness.metrics import RETRIEVAL_MEASURE
from harness.records import EXPECTATION_FIELDS, CaseScores, Fields, Json, Summary, TestCase
from harness.records.conversations import transcript
from harness.report import figures, headline
from harness.report.console import coloured, heading, say, table
from harness.report.figures import count, interval, number, shorten
from harness.storage import commands
from harness.storage.runs import ScoredRun

_MOST_FAILURES = 40
_MOST_TAGS = 40
_MOST_SUITES = 8


def brief(run: ScoredRun) -> None:
    """What fits one screen."""
    summary, told = run.summary, headline.of(run)
    say(f"Run {run.name}: {told.result}", "bold")
    say()
    lines = []
    for name, suite in list(summary.suites.items())[:_MOST_SUITES]:
        # What was asked for by name is shown, and otherwise the few that tell most.
        usual_count = 3 if len(summary.suites) == 1 else 1
        for metric in figures.headlines([suite.metrics], 8 if summary.settings["metrics"] else usual_count):
            figure = suite.metrics[metric]
            lines.append([name, figures.label(metric, summary), number(figure.mean), interval(figure), count(figure)])
    table(["suite", "metric", ">mean", "95% interval", ">scored"], lines)
    for name, suite in summary.suites.items():
        for note in figures.not_checked(suite):
            say(f"{name}: {note}" if len(summary.suites) > 1 else note, "yellow")
        for line in figures.survival(suite):
            say(f"{name}, {line}" if len(summary.suites) > 1 else line)
    say()

    def shown(row: ScoredCase | None) -> str:
        command = row and shlex.join(commands.showing(run.name, row[0].id))
        return f"{shorten(row[1].reason, 150)}\n            harness {command}" if row else ""

    lines_told = {"Main cause": told.cause, "Example": shown(told.example), "An error": shown(told.error)}
    for title, text in (*lines_told.items(), ("Next", told.next_step)):
        if text:
            say(f"{title + ':':12}{text}")
    _advice(summary)
    _judges_work(summary)
    say(f"{'Report:':12}{run.folder / 'report.html'}")
    say("Add --full for every table, or browse with: harness ui", "dim")


def _advice(summary: Summary) -> None:
    for position, step in enumerate(summary.advice, 1):
        say(f"{'Next:' if position == 1 else '':12}{position}. {step.text} ({shorten(', '.join(step.goldens), 70)})")
        say(f"{'':15}{step.command}", "cyan")


def _judges_work(summary: Summary) -> None:
    if (usage := summary.judge_usage)["input_tokens"] is not None:
        cost = "" if usage["cost"] is None else f", at a cost of {usage['cost']:.3g}"
        say(f"The judge read {usage['input_tokens']:,} tokens and wrote {usage['output_tokens']:,}{cost}.")
    if cascade := summary.cascade:
        say(
            f"{cascade.sent} of {cascade.cases} cases went to the chat model, "
            f"in {cascade.calls} calls; {cascade.calls_saved} were saved."
        )


def scorecard(run: ScoredRun) -> None:
    summary = run.summary
    say(f"Run {run.name}: {len(run.cases)} cases, {figures.provenance(summary)}", "bold")
    for name, suite in summary.suites.items():
        _suite(name, suite, summary)
    answers = [case for case in run.cases if case.response and summary.suites[str(case.suite)].kind == "rag"]
    if answers and all(case.retrieved_contexts is None for case in answers):
        say(
            (
                "\nNo case has contexts, so the metrics that need them were not scored. A target can return "
                "(response, contexts), or a dict with the key `contexts`."
            ),
            "yellow",
        )
    _tags(summary.tags)
    _failures(run)
    say()
    _advice(summary)
    _judges_work(summary)
    say(f"Report: {run.folder / 'report.html'}")


def _suite(name: str, suite: Fields, summary: Summary) -> None:
    spent = figures.expense(suite)
    heading(f"{name}: {suite['goldens']} goldens" + (f"; for a case, {spent}" if spent else ""))
    commonest = suite.get("commonest", {"metrics": {}})["metrics"]
    rows = [
        [
            figures.label(metric, summary),
            number(figure["mean"]),
            interval(figure),
            count(figure),
            *([number(commonest[metric]) if metric in commonest else ""] if commonest else []),
        ]
        for metric, figure in figures.shown(suite["metrics"]).items()
    ]
    if corrected := suite.get("corrected_pass_rate"):
        rows.insert(
            1,
            ["pass_rate, corrected", number(corrected["mean"]), interval(corrected), f"{corrected['labelled']} labels"],
        )
    table(["metric", ">mean", "95% interval", ">scored", *([">commonest answer"] if commonest else [])], rows)
    if not rows:
        say("No metric could be scored. `harness show` gives the reason for each.")
    for note in figures.not_checked(suite):
        say(note, "yellow")
    for line in figures.survival(suite):
        say(line)
    if commonest:
        say(f"The commonest answer is {suite['commonest']['answer']}.", "dim")
    if matrix := suite.get("confusion"):
        say()
        columns = [f">{label}" for label in next(iter(matrix.values()))]
        scores = suite["per_label"]
        lines = [
            [label, *given.values(), number(scores[label]["precision"]), number(scores[label]["recall"])]
            for label, given in matrix.items()
        ]
        table(["expected \\ given", *columns, ">precision", ">recall"], lines)
    if suite.get("per_rule"):
        say()
        rules = suite["per_rule"] | {"all rules": suite["pooled_rules"]}
        lines = [
            [rule, c["tp"], c["fn"], c["fp"], number(c["precision"]), number(c["recall"])] for rule, c in rules.items()
        ]
        table(["rule", ">caught", ">missed", ">false alarms", ">precision", ">recall"], lines)
    for step in suite["next_steps"]:
        say(f"  • {step}")


def _tags(tags: Json) -> None:
    metrics = figures.headlines([tag["metrics"] for tag in tags.values()], 4)
    if not metrics:
        return
    heading("By tag: mean [95% interval] scored/total")

    def cell(figure: Json | None) -> str:
        return f"{number(figure['mean'])} {interval(figure)} {count(figure)}" if figure and figure["scored"] else ""

    table(
        ["tag", *metrics],
        ([tag, *(cell(own["metrics"].get(name)) for name in metrics)] for tag, own in list(tags.items())[:_MOST_TAGS]),
    )
    if len(tags) > _MOST_TAGS:
        say(f"… and {len(tags) - _MOST_TAGS} more tags in the report.")


def _failures(run: ScoredRun) -> None:
    lines = []
    for outcome in golden_outcomes(run.rows).values():
        if outcome.rank in (None, 2):
            continue
        case, scores = outcome.worst
        repeats = len(outcome.repeats)
        times = f" ({repeats - outcome.successes} of {repeats})" if repeats > 1 else ""
        cause, reason = str(scores.cause or "unchecked"), scores.reason
        if case_outcome(case, scores) == "missed":
            rank = f" All of it is in the top {case.evidence_rank}." if case.evidence_rank else ""
            cause, reason = "evidence missed", scores.scores[RETRIEVAL_MEASURE].reason + rank
        doubt = " (unsure)" if outcome.is_unsure else ""
        lines.append([case.id + times, shorten(case.user_input, 60), cause + doubt, shorten(reason, 170)])
    if lines:
        heading(f"Failed goldens: {len(lines)}")
        table(["golden", "question", "cause", "reason"], lines[:_MOST_FAILURES])
        more = f"… and {len(lines) - _MOST_FAILURES} more in the report. " if len(lines) > _MOST_FAILURES else ""
        say(f"{more}Open one with: harness show {run.name} ID", "dim")


def section(title: str, text: object) -> None:
    if text not in (None, "", []):
        heading(title)
        say(text if isinstance(text, str) else json.dumps(text, ensure_ascii=False))


def exchange(case: TestCase) -> None:
    """What was asked, expected, retrieved and answered."""
    section("Earlier turns", transcript(case.earlier_messages))
    section("Criteria", "\n".join(criterion.text for criterion in case.stated_criteria))
    section("Question", case.user_input)
    section("Data", case.data)
    for name in EXPECTATION_FIELDS:
        if name != "expect" or case.expect != "answer":
            section(name.replace("_", " ").capitalize(), getattr(case, name))
    section("Expected tools", "\n".join(map(str, case.expected_calls or ())))
    section("Forbidden tools", ", ".join(case.forbidden_names))
    section("Max tool calls", case.max_tool_calls)
    for position, call in enumerate(case.calls_so_far or (), 1):
        section(f"Tool call {position}", f"{call}\n{shorten(call.result_text, 600)}".strip())
    ids = case.retrieved_context_ids or []
    for rank, text in enumerate(case.retrieved_contexts or (), 1):
        section(f"Context {rank}" + (f": {ids[rank - 1]}" if rank <= len(ids) else ""), text)
    section(
        "Response (cut off at the token limit)" if case.truncated else "Response",
        "(empty)" if case.response == "" else case.response,
    )
    section("The server refused", case.server_refusal)
    section("Error", case.error)


def show(case: TestCase, scores: CaseScores | None) -> None:
    if scores is None or case_outcome(case, scores) == "undecided":
        outcome = "not scored"
    else:
        outcome = f"failed, {scores.cause}" if scores.passed is False else case_outcome(case, scores)
    say(f"{case.id}, repeat {case.repeat}, suite {case.suite}: {outcome}", "bold")
    if scores and scores.reason:
        say(scores.reason)
    if scores and scores.other_language:
        say(scores.other_language, "yellow")
    section("Prompt", case.prompt)
    exchange(case)
    if scores is None:
        return
    heading("Scores")
    marks = {True: "pass", False: "fail", None: ""}
    table(
        ["metric", ">value", "", ">p_pass", "judge", "reason"],
        (
            [
                name,
                number(score.value),
                coloured("error" if score.status == "error" else marks[score.passed]),
                "" if score.p_pass is None else number(score.p_pass),
                score.judge or "",
                score.reason,
            ]
            for name, score in scores.scores.items()
        ),
    )
    for name, score in scores.scores.items():
        if claims := score.claims + score.reference_claims:
            heading(f"Verdicts: {name}")
            table(
                ["verdict", "claim", "deciding passage"],
                ([coloured(c.verdict), c.text, " … ".join(c.passages)] for c in claims),
            )
        if score.status == "error":
            section(f"The judge's last reply: {name}", (score.details.get("raw") or [""])[-1])
