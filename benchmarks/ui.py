"""How long the app's pages take with 10,000 cases, in Chromium: `python -m benchmarks.ui`."""

import shutil
import subprocess
import sys
import time

from playwright.sync_api import sync_playwright

import harness
from benchmarks import data
from benchmarks.common import print_table, scratch
from tests.doubles import fakes

_CASES = 10_000
# Each page, and what shows once it is whole.
_PAGES = {
    "An old run, read for the first time": ("/runs/oldest", ".row"),
    "The list of runs": ("/", ".run"),
    "The newest run": ("/runs/newest", ".row"),
    "A search": ("/runs/newest#q=item+9999", ".row"),
    "A case": ("/runs/newest#case=g9999", ".answer"),
    "Labelling": ("/runs/newest/label", ".answer"),
    "The goldens": ("/goldens", "#list .row"),
    "A comparison, made for the first time": ("/compare?runs=older&runs=newest", ".row"),
    "That comparison again": ("/compare?runs=older&runs=newest", ".row"),
}


def main() -> None:
    goldens = [
        {"id": f"g{n}", "user_input": f"What does item {n} cost?", "reference": f"Item {n} costs ${n}."}
        for n in range(_CASES)
    ]
    cases = [
        golden
        | {
            "response": f"Item {n} costs ${n + (n % 5 == 0)}.",
            "retrieved_contexts": [f"Item {n + k} costs ${n + k}. " * 12 for k in range(3)],
        }
        for n, golden in enumerate(goldens)
    ]
    with scratch() as folder, sync_playwright() as playwright:
        data.write_rows(folder / "goldens.jsonl", goldens)
        for name in ("oldest", "older", "newest"):
            harness.score(cases, workspace=folder, name=name, judge=fakes.SETTINGS["judge.name"])
        command = [sys.executable, "-m", "harness", "ui", "--no-browser", "--port", "0", "--goldens", "goldens.jsonl"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            address, _, token = (server.stdout.readline() if server.stdout else "").split()[1].partition("/?token=")
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            time.sleep(15)  # the app reads the newest two runs as it starts

            def seconds(path: str, whole: str) -> str:
                with browser.new_page(extra_http_headers={"Authorization": f"Bearer {token}"}) as page:
                    start = time.perf_counter()
                    page.goto(address + path)
                    page.wait_for_selector(whole)
                    return f"{time.perf_counter() - start:.2f} s"

            try:
                print_table(["Page", "Time"], ([name, seconds(*page)] for name, page in _PAGES.items()))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
