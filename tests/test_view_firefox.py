# SPDX-License-Identifier: MIT
"""A smoke test of the viewer's page in Firefox."""
import pytest
from selenium.webdriver.common.keys import Keys

from support import wait_until
from support.firefox import Firefox
from support.panel import UNHINDERED, calls_in
from support.read import events
from support.viewer import Viewer

pytestmark = pytest.mark.slow
GREEN = [0, 255, 0]
# This gives the middle of the longest level stretch that has this colour, in the window, and its length.
FIND_COLOUR = """const canvas = document.getElementById('canvas'), box = canvas.getBoundingClientRect();
const { data, width } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
let best = [0, 0, 0];
for (let i = 0, length = 0; 4 * i < data.length; i++) {
    length = arguments[0].every((value, part) => Math.abs(data[4 * i + part] - value) < 30) ? length + 1 : 0;
    if (length > best[2]) best = [box.left + i % width - length / 2, box.top + Math.floor(i / width) + 4, length];
}
return best"""


def test_the_page_works_in_firefox(host, work, build, record):
    recording = record("-e", "*", build.firmware("busy", DISTURBED=0), sim=UNHINDERED)
    viewer, page = Viewer(host, work, recording), Firefox(host, work / "firefox")
    viewer.change("colours", add={"pattern": "^app:outer$", "colour": "#00ff00"})
    calls = [call for call in calls_in(recording) if call.name == "app:outer"]
    shown = calls[9]

    x, y, length = page.open(f"{viewer.url}#from={shown.begin}&to={shown.end}").run(FIND_COLOUR, GREEN)
    assert length > 500 and "node0" in "".join(page.texts("#labels div"))
    assert page.click_at(x, y).texts("#details-name") == ["app:outer"]
    wait_until(lambda: (page.place("picked") or {}).get("begin") in [call.begin for call in calls], "the span")
    page.type("#chart", "ww")
    wait_until(lambda: page.place("to") - page.place("from") < shown.ns / 2, "the zoom")

    hits = [event["rel_ns"] for event in events("--where", "n == 149", recording)]
    assert f"of {len(hits)}" in page.type("#search", "n=149", Keys.ENTER).texts("header")[0]
    wait_until(lambda: page.place("cursor") in hits, "the hit")

    tabs = page.run("return [...document.querySelectorAll('[role=tab]')].map(tab => tab.id.slice(4))")
    for tab in tabs:
        assert page.click(f"#tab-{tab}").run(f"return document.getElementById('{tab}').innerText").strip()
        # This recording has no requests.
        assert [text for text in page.texts(f"#{tab} .alarm, #message") if text] == [] or tab == "why"
    assert len(tabs) >= 14 and page.errors() == []

    # An error of the page's would have been seen.
    page.run("document.getElementById('colours').remove()")
    page.click("#tab-events")
    wait_until(page.errors, "the planted error")
    page.close()
