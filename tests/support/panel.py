# SPDX-License-Identifier: MIT
"""Working the tabs of the viewer's panel, and what they should say."""
import csv
import dataclasses
import io
import json

from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.support.select import Select

from .read import dsutrace, everything
from .spans import covered, spans_of

UNHINDERED = "link-rate=1e12,total-rate=1e14"
UNITS = {"ns": 1, "\u00b5s": 1e3, "ms": 1e6, "s": 1e9}


def ns_of(text):
    number, unit = text.split()
    return float(number) * UNITS[unit]


def select(page, *ends):
    page.module("state", f"m.update({{selection: {list(ends)}}})")
    return page.settle()


def choose(page, selector, text):
    Select(page.find(selector)).select_by_visible_text(text)
    return page.settle()


def hover(page, target):
    """Gives the tooltip."""
    ActionChains(page.driver, duration=0).move_to_element(target).perform()
    return page.find(".tip:not([hidden])").text


def copied_text(page, within):
    page.driver.execute_cdp_cmd("Browser.grantPermissions",
                                {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]})
    page.driver.execute_async_script("navigator.clipboard.writeText('nothing').then(arguments[0])")
    page.click(f"{within} button.copy")
    return page.driver.execute_async_script("navigator.clipboard.readText().then(arguments[0])")


def copied(page, within):
    return list(csv.DictReader(io.StringIO(copied_text(page, within))))


def window_options(*ends):
    return ("--begin", f"{ends[0]}ns", "--end", f"{ends[1]}ns") if ends else ()


def stats(*arguments):
    return json.loads(dsutrace("stats", "--json", *arguments).stdout)


def place_of(page):
    """The cursor, and the source of the chosen row."""
    return page.state["cursor"], page.module("trace", f"m.trace.rows[{page.state['row']}].source")


def calls_in(recording):
    """The complete spans by print alone, in the page's times. Each has `net`, its length without the lag."""
    items = everything(recording)
    origin = items[0]["ts"] - items[0]["rel_ns"]
    lags = [(e["source"].split("/")[0], (e["rel_ns"] - e["fields"]["duration_ns"], e["rel_ns"]))
            for e in items if e["name"] == "dsu:sim_lag"]
    calls = [dataclasses.replace(span, begin=span.begin - origin, end=span.end - origin) for span in spans_of(items)]
    for call in calls:
        call.net = call.ns - covered(call, [lag for card, lag in lags if call.source.startswith(card)])
    return calls
