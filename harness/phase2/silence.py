"""Says how a response came to give no answer."""

from harness.records import TestCase


def silence(case: TestCase) -> str:
    if case.server_refusal:
        return f"The server withheld the answer ({case.server_refusal})."
    return "The response declines to answer." if (case.response or "").strip() else "The response is empty."
