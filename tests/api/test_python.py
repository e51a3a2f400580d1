import asyncio
import subprocess
import sys

import harness
from tests.helpers import write


def test_the_api_works_inside_a_running_event_loop(shop):
    async def application(question):
        await asyncio.sleep(0)
        return "The Alder drill costs $80.", ["The Alder drill costs $80."]

    async def notebook():
        return harness.run(
            name="mine", target=application, metrics=["answer_completeness", lambda case: len(case.response) < 99]
        )

    results = asyncio.run(notebook())
    frame = results.to_pandas()
    assert frame["passed"].tolist() == [True, False, False]
    assert frame["custom"].tolist() == [1, 1, 1]
    assert harness.load("mine").to_dataset()["answer_completeness"][:] == [1, 0, 0]
    assert harness.compare(results, "mine")["broke"] == []
    assert harness.gate(results, "mine").passed


def test_each_golden_is_a_pytest_test(shop):
    write(
        "test_app.py",
        "import harness\ntest_golden = harness.golden_tests(name='t', target=lambda q: 'The Birch saw costs $45.')\n",
    )
    harness.run(name="t", target=lambda question: "An earlier answer.")
    command = [sys.executable, "-m", "pytest", "-p", "no:deepeval", "-q", "-k", "not ladder"]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "1 failed, 1 passed, 1 deselected" in printed
    assert "test_golden[drill]" in printed
