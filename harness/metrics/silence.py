"""Says how a response came to give no answer."""

from harness.records import TestCase


def is_silent(case: TestCase) -> bool:
    """Whether a response is empty or was withheld, which takes no judge to see."""
    return case.response is not None and bool(case.server_refusal or not case.response.strip())


def silence(case: TestCase) -> str:
    if case.server_refusal:
        return f"The server withheld the answer ({case.server_refusal})."
    return "The response declines to answer." if (case.response or "").strip() else "The response is empty."
