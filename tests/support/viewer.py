# SPDX-License-Identifier: MIT
"""The viewer's server, and its page in Chromium."""
import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import urllib.parse
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By

from . import DSUTRACE, PATIENCE_S, wait_until

QUIET = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1500,1000")
SETTLED = """const done = arguments[0];
const look = () => document.querySelector('#chart[aria-busy=false]') && !document.querySelector('[aria-busy=true]') ?
    done() : setTimeout(look, 2);
look();"""


class Viewer:
    """Its index and what the user saves go under `home`. `through` is a command that runs it."""

    def __init__(self, host, home, *arguments, timeout=PATIENCE_S, through=()):
        self.process = host.spawn("env", f"XDG_CACHE_HOME={home}/cache", f"XDG_STATE_HOME={home}/state", *through,
                                  DSUTRACE, "view", *arguments)
        wait_until(lambda: self.process.out.endswith("\n") or not self.process.running(), "the viewer", timeout)
        assert self.process.running(), self.process.err
        self.url = self.process.out.strip()
        self.address = urllib.parse.urlsplit(self.url)

    def request(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(self.address.netloc, timeout=PATIENCE_S)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        answer = response.status, response.read()
        connection.close()
        return answer

    def ask(self, route, status=200, **parameters):
        """`start` stands for the parameter "from"."""
        query = urllib.parse.urlencode({"from" if key == "start" else key: value for key, value in parameters.items()})
        got, body = self.request(f"{self.address.path}{route}?{query}")
        assert got == status, body
        return json.loads(body) if status == 200 else body.decode()

    def change(self, route, status=200, **change):
        got, body = self.request(self.address.path + route, "PUT", json.dumps(change))
        assert got == status, body
        return json.loads(body)["entries"] if status == 200 else body.decode()

    def saved(self, route):
        return self.ask(route)["entries"]

    def peak_mb(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6

    def stop(self, status=0):
        self.process.signal(signal.SIGTERM).wait(status)


class LiveViewer(Viewer):
    """Its process is that of `record --view`, which records into `folder`."""

    def __init__(self, host, home, *arguments, through=()):
        self.folder = home / f"live{next(host.numbers)}"
        self.process = host.spawn("env", f"XDG_CACHE_HOME={home}/cache", f"XDG_STATE_HOME={home}/state", *through,
                                  DSUTRACE, "record", "--view", "-o", self.folder, *arguments)
        wait_until(lambda: self.find_url() or not self.process.running(), "the live view")
        assert self.process.running(), self.process.err
        self.url, self.serial = self.find_url()[1], 0
        self.address = urllib.parse.urlsplit(self.url)

    def find_url(self):
        return re.search(r"the live view is at (\S+)\n", self.process.err)

    def until(self, condition):
        """The first description for which the condition holds."""
        def look():
            self.status = self.ask("growth", after=self.serial)
            self.serial = self.status["serial"]
            trace = self.ask("trace", so_far=1)
            return trace if condition(trace) else None

        return wait_until(look, "the live view to grow")

    def finish(self):
        """Ends the recording as Ctrl-C does, and gives the last description."""
        self.process.signal(signal.SIGINT)
        return self.await_end()

    def await_end(self):
        wait_until(lambda: "the viewer goes on" in self.process.err, "the recording's end")
        return self.until(lambda trace: not trace["growing"])


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for argument in (*QUIET, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
            options.add_argument(argument)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.driver.set_script_timeout(PATIENCE_S)

    def close(self):
        self.driver.quit()

    def settle(self):
        self.driver.execute_async_script(SETTLED)
        return self

    def open(self, url):
        self.driver.get("about:blank")
        self.driver.get(url)
        return self.settle()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.find(selector).click()
        return self.settle()

    def click_text(self, within, text):
        next(found for found in self.driver.find_elements(By.CSS_SELECTOR, within) if found.text == text).click()
        return self.settle()

    def type(self, selector, *keys):
        self.find(selector).send_keys(*keys)
        return self.settle()

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)", selector)

    def table(self, selector):
        return self.driver.execute_script("""return [...document.querySelectorAll(arguments[0] + ' tr')]
            .map(row => [...row.querySelectorAll('td')].map(cell => cell.textContent)).filter(row => row.length)""",
                                          selector)

    def module(self, name, expression):
        """Evaluates `expression` with that module of the page as m."""
        error, value = self.driver.execute_async_script(
            f"import('./{name}.js').then(m => [null, ({expression})])"
            ".catch(error => [String(error), null]).then(arguments[0])")
        assert error is None, error
        return value

    @property
    def state(self):
        return self.module("state", "m.state")

    def current_address(self):
        """The page writes it a moment after the last change."""
        self.driver.execute_async_script("setTimeout(arguments[0], 150)")
        return self.driver.current_url

    def back(self):
        self.driver.execute_async_script(
            "addEventListener('popstate', () => arguments[0](), {once: true}); history.back()")
        return self.settle()

    @contextlib.contextmanager
    def sized(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def offset_of(self, at, row, kind="spans", depth=0):
        """Of that time in one of the row's lanes of that kind, from the canvas's top left corner."""
        view = self.state
        y = self.module("layout", "[...m.layout.pins.places, ...m.layout.body.places].flatMap(p => p.bands)"
                        f".filter(b => b.row.id === {row} && b.lane.kind === '{kind}')[{depth}].y"
                        " - document.getElementById('chart').scrollTop")
        return round((at - view["from"]) / (view["to"] - view["from"]) * self.find("#canvas").size["width"]), int(y) + 1

    def pointer_at(self, x, y):
        canvas = self.find("#canvas")
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(
            canvas, x - canvas.size["width"] // 2, y + 4 - canvas.size["height"] // 2)

    def colour_at(self, x, y):
        return self.driver.execute_script(
            "return [...document.getElementById('canvas').getContext('2d').getImageData(...arguments, 1, 1).data]",
            x, y)[:3]

    @contextlib.contextmanager
    def small(self):
        """The page has 1024x640 meanwhile."""
        with self.sized(1024, 640):
            yield self.resized("innerWidth === 1024")
        self.resized("innerWidth !== 1024")

    def resized(self, condition):
        """The page hears of its new size within two frames."""
        wait_until(lambda: self.driver.execute_script(f"return {condition}"), "the new size")
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        return self.settle()

    def sticking_out(self, selector, within="body"):
        """The texts of those elements that are shown, but not wholly within the other."""
        return self.driver.execute_script("""const outer = document.querySelector(arguments[1]).getBoundingClientRect();
            return [...document.querySelectorAll(arguments[0])].filter(found => {
                const box = found.getBoundingClientRect();
                return box.width &&
                    (box.left < outer.left - 1 || box.right > outer.right + 1 || box.bottom > outer.bottom + 1);
            }).map(found => found.id + found.textContent)""", selector, within)

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]
