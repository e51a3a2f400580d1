"""Makes each golden a pytest test."""

import shlex
from collections.abc import Callable
from functools import cache
from typing import Any, cast

from harness.analysis.rows import ScoredCase, by_golden
from harness.errors import HarnessError, choices
from harness.evaluation import phases
from harness.goldens import selection
from harness.planning.plan import plan_of
from harness.planning.spec import Names, RunSpec, names
from harness.storage import commands


def golden_tests(spec: RunSpec | None = None, *, known_failures: Names = (), **options: Any) -> Callable[..., None]:
    """Assign the result to a name that starts with `test_`. The goldens that pytest selects run once, together.

    A run of the same `name` is replaced, since a test must call today's application. The ids in
    `known_failures` show as expected failures, though an error in one is still a failure.
    """
    import pytest

    plan = plan_of(RunSpec.of(options, spec))
    ids = [golden.id for golden in selection.select(selection.load_set(plan).goldens, plan)]

    known = set(names(known_failures))
    if unknown := sorted(known.difference(golden.id for golden in selection.load_set(plan).goldens)):
        raise HarnessError(f"known_failures names no golden '{unknown[0]}'. {choices(unknown[0], ids)}")

    @cache
    def outcome(selected: tuple[str, ...]) -> tuple[str, dict[str, list[ScoredCase]]] | HarnessError:
        try:
            results = phases.run(plan.spec, id=selected, overwrite=True)
        except HarnessError as error:
            return error  # kept, so that the run is not tried again for every golden
        return results.name, by_golden(results.rows)

    @pytest.mark.parametrize("golden", ids)
    def test(golden: str, request: Any) -> None:
        own = [item for item in request.session.items if getattr(item, "function", None) is test]
        outcomes = outcome(tuple(item.callspec.params["golden"] for item in own))
        if isinstance(outcomes, HarnessError):
            pytest.fail(str(outcomes), pytrace=False)
        run, rows = outcomes
        for case, scores in rows[golden]:
            if scores.passed is False or scores.unchecked:
                lines = [
                    f"{scores.cause or 'unchecked'}: {scores.reason}",
                    f"Response: {case.response}",
                    f"See: harness {shlex.join(commands.showing(run, case.id))}",
                ]
                if golden in known and scores.outcome == "failed":
                    pytest.xfail(lines[0])
                pytest.fail("\n".join(lines), pytrace=False)
        if golden in known:  # so that it shows as an unexpected pass
            request.node.add_marker(
                pytest.mark.xfail(reason="It is among known_failures, and passes now.", strict=False)
            )
        if all(scores.passed is None for _, scores in rows[golden]):
            pytest.skip("No metric with a threshold was scored.")

    return cast("Callable[..., None]", test)
