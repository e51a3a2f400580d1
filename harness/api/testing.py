"""Makes each golden a pytest test."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

from harness.analysis.rows import ScoredCase, by_golden
from harness.api import phases, selection
from harness.api.plan import plan_of
from harness.api.spec import RunSpec
from harness.errors import HarnessError


def golden_tests(spec: RunSpec | None = None, **options: Any) -> Callable[..., None]:
    """Assign the result to a name that starts with `test_`. The goldens that pytest selects run once, together.

    A run of the same `name` is replaced, since a test must call today's application.
    """
    import pytest

    plan = plan_of(RunSpec.of(options, spec))
    ids = [golden.id for golden in selection.select(selection.load_set(plan).goldens, plan)]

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
        found = outcome(tuple(item.callspec.params["golden"] for item in own))
        if isinstance(found, HarnessError):
            pytest.fail(str(found), pytrace=False)
        run, rows = found
        for case, scores in rows[golden]:
            if scores.passed is False or scores.unchecked:
                lines = [
                    f"{scores.cause or 'unchecked'}: {scores.reason}",
                    f"Response: {case.response}",
                    f"See: harness show {run} {golden}",
                ]
                pytest.fail("\n".join(lines), pytrace=False)
        if all(scores.passed is None for _, scores in rows[golden]):
            pytest.skip("No metric with a threshold was scored.")

    return cast("Callable[..., None]", test)
