"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import base64
import http.client
import json
import os
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from tests.support import system_tool

ENTER, TAB, RIGHT, DOWN, CONTROL = "\ue007", "\ue004", "\ue014", "\ue015", "\ue009"
_A4_CM = {"width": 21.0, "height": 29.7}
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
    "--window-size=1100,900",
]


class Browser:
    def __init__(self, port, binary):
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self._session = "/session"
        self._loads = count()
        flags = _FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        wanted = {
            "goog:chromeOptions": {"binary": binary, "args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
            "timeouts": {"implicit": 30_000},
        }
        self._session += "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def call(self, path, method="POST", **body):
        content = json.dumps(body) if method == "POST" else None
        self._connection.request(method, self._session + path, content)
        response = self._connection.getresponse()
        value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def open(self, path, address=""):
        """Loads it afresh, even if it is open already."""
        self.call("/url", url=f"{path.as_uri()}?{next(self._loads)}{address}")

    def follow(self, address):
        """As if the address were edited."""
        self.call("/url", url=self.call("/url", "GET").partition("#")[0] + address)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=size)

    def wait_until(self, expression, *arguments):
        """Fails if it does not come true within the driver's time limit for scripts."""
        poll = f"const poll = () => ({expression}) ? done() : setTimeout(poll, 10); poll()"
        script = f"const done = arguments[arguments.length - 1]; {poll}"
        self.call("/execute/async", script=script, args=arguments)

    def evaluate(self, expression, *arguments):
        return self.call("/execute/sync", script=f"return {expression}", args=arguments)

    def find(self, selector):
        """Waits for the element."""
        (reference,) = self.call("/element", using="css selector", value=selector).values()
        return f"/element/{reference}"

    def click(self, selector):
        found = self.find(selector)
        # The driver's own scrolling may leave the element under the bar of sections.
        self.evaluate(
            "document.querySelector(arguments[0]).scrollIntoView(arguments[1])",
            selector,
            {"block": "nearest"},
        )
        self.call(found + "/click")

    def type(self, selector, keys):
        self.call(self.find(selector) + "/value", text=keys)

    def press(self, *keys):
        """Holds the keys down together, wherever the focus is."""
        actions = [{"type": "keyDown", "value": key} for key in keys]
        actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def texts(self, selector):
        nodes = "[...document.querySelectorAll(arguments[0])]"
        return self.evaluate(f"{nodes}.map(node => node.textContent.toWellFormed())", selector)

    def text(self, selector):
        self.find(selector)
        return self.texts(selector)[0]

    def log(self):
        """Script errors, and whatever the content security policy blocked."""
        return self.call("/se/log", type="browser")

    def screenshot(self):
        return base64.b64decode(self.call("/screenshot", "GET"))

    def pdf(self):
        """On A4."""
        return base64.b64decode(self.call("/print", page=_A4_CM, shrinkToFit=False))


@contextmanager
def chromium():
    binary, command = system_tool("chromium"), [system_tool("chromedriver"), "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            browser = Browser(int(next(filter(None, started))[1]), binary)
            try:
                yield browser
            finally:
                browser.call("", "DELETE")
        finally:
            driver.terminate()
