"""JUnit XML for a gate."""

from xml.etree import ElementTree

from harness.analysis.rows import by_suite
from harness.comparing.gate import GateResult
from harness.report.figures import printable, shorten
from harness.storage.runs import ScoredRun

_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}
# (name, None or the element for what went wrong, its message)
_Test = tuple[str, str | None, str]


def _suite(root: ElementTree.Element, name: str, tests: list[_Test]) -> None:
    counts = {total: str(sum(test[1] == kind for test in tests)) for total, kind in _TOTALS.items()}
    suite = ElementTree.SubElement(root, "testsuite", {"name": printable(name), "tests": str(len(tests))} | counts)
    for test, kind, message in tests:
        element = ElementTree.SubElement(suite, "testcase", classname=printable(name), name=printable(test))
        if kind:
            ElementTree.SubElement(element, kind, message=printable(shorten(message, 200))).text = printable(
                message[:4000]
            )


def document(result: GateResult, run: ScoredRun) -> str:
    """A test for each check of the gate and for each case. Names are stable, and hold no scores."""
    root = ElementTree.Element("testsuites", name="golden-harness")
    _suite(root, "gate", [(check.name, None if check.passed else "failure", check.message) for check in result.checks])
    for name, rows in by_suite(run.rows).items():
        tests: list[_Test] = []
        for case, scores in rows:
            kind = "error" if scores.has_error else {True: None, False: "failure", None: "skipped"}[scores.passed]
            failure = f"{scores.cause}: {scores.reason}\nQuestion: {case.user_input}\nResponse: {case.response}"
            message = (scores.reason or "No metric with a threshold was scored.") if kind == "skipped" else failure
            tests.append((case.id + (f" (repeat {case.repeat})" if case.repeat else ""), kind, message))
        _suite(root, f"goldens.{name}", tests)
    for total in ("tests", *_TOTALS):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
