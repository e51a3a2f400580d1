"""Failures that do not come as a plain HTTP status, and machines that are not Linux."""

from pathlib import Path

import pytest

import harness
from harness.storage import files
from tests.doubles import quirks
from tests.helpers import read, write

BEDROCK = """
from tests.doubles.quirks import BedrockError
class Model:
    failures = {failures}
    async def ainvoke(self, messages):
        if failure := self.failures and self.failures.pop(0):
            raise BedrockError(*failure)
        return "It is so."
model = Model()
"""


@pytest.mark.parametrize("failure", [quirks.ERROR_IN_BODY, quirks.BROKEN_OFF])
def test_an_error_inside_a_200_is_tried_again(shop, server, failure):
    failures = [failure]
    server.reply = lambda request: failures.pop() if failures else None
    (case,) = harness.answer(model="m", base_url=server.url, limit=1).cases
    assert (case.response, case.error, failures) == ("It is so.", None, [])


def test_a_reply_that_filled_the_window_is_cut_off(shop, server):
    server.reply = lambda request: quirks.WINDOW_FULL
    assert harness.answer(model="m", base_url=server.url, limit=1).cases[0].truncated


def test_bedrocks_throttling_is_waited_out_and_an_expired_token_stops_the_run(shop):
    write("slow.py", BEDROCK.format(failures=[(429, "ThrottlingException")]))
    assert not harness.answer(model="slow.py:model", limit=1).cases[0].error
    write("old.py", BEDROCK.format(failures=[None, (403, "ExpiredTokenException")]))
    with pytest.raises(harness.HarnessError, match="403"):
        harness.answer(model="old.py:model", set={"requests.concurrency": 1})


def test_a_file_that_is_briefly_held_is_replaced(folder, monkeypatch):
    refusals, replace = [PermissionError()], Path.replace

    def held(self, other):
        if refusals:
            raise refusals.pop()
        return replace(self, other)

    monkeypatch.setattr(Path, "replace", held)
    files.write_text(write("a.txt", "old"), "new")
    assert Path("a.txt").read_text() == "new"


def test_the_device_is_a_setting_and_is_recorded(shop, cli):
    cli("run", "--name", "a", "--set", "device=cpu")
    assert read("phase1/a/run.json")["device"] == read("phase2/a/run.json")["device"] == "cpu"
    assert "device" in cli("run", "--set", "device=gpu", status=2).err
