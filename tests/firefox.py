"""The system's Firefox, driven over WebDriver BiDi. Playwright drives only its own build."""

import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# All but loopback goes to a proxy that is not there, so that the browser reaches no other machine.
PREFERENCES = {
    "network.proxy.type": 1,
    **{f"network.proxy.{kind}": "127.0.0.1" for kind in ("http", "ssl")},
    **{f"network.proxy.{kind}_port": 9 for kind in ("http", "ssl")},
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
}


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers = socket, count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, address):
        self.send("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def wait_for(self, expression):
        """The value of an expression, once it has one."""
        script = {"expression": f"JSON.stringify({expression})", "target": {"context": self.context}}
        for _ in range(300):
            result = self.send("script.evaluate", awaitPromise=False, **script).get("result", {})
            if value := json.loads(result.get("value", "null")):
                return value
            time.sleep(0.1)
        raise TimeoutError(expression)

    def click(self, element, times=1):
        box = self.wait_for(f"({element}.scrollIntoView({{block: 'center'}}), {element}.getBoundingClientRect())")
        move = {"type": "pointerMove", "x": int(box["x"] + 20), "y": int(box["y"] + 10)}
        presses = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}] * times
        mouse = {"type": "pointer", "id": "mouse", "actions": [move, *presses]}
        self.send("input.performActions", context=self.context, actions=[mouse])


@contextmanager
def firefox(profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as browser:
        try:
            address = next(found[0] for line in browser.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            browser.terminate()
