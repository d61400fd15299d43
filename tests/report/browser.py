"""Headless Chromium, driven through ChromeDriver's WebDriver protocol."""

import base64
import http.client
import json
import os
import re
import subprocess
from contextlib import contextmanager

from tests.support import system_tool

ENTER, TAB, RIGHT = "\ue007", "\ue004", "\ue014"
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

    def open(self, path):
        self.call("/url", url=path.as_uri())

    def evaluate(self, expression, *arguments):
        return self.call("/execute/sync", script=f"return {expression}", args=arguments)

    def find(self, selector):
        """Waits for the element."""
        (reference,) = self.call("/element", using="css selector", value=selector).values()
        return f"/element/{reference}"

    def click(self, selector):
        self.call(self.find(selector) + "/click")

    def type(self, selector, keys):
        self.call(self.find(selector) + "/value", text=keys)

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
