# SPDX-License-Identifier: MIT
"""How far the page of record --view is behind the card, in Chromium."""
import contextlib
import signal
import statistics

from support import wait_until
from support.read import info
from support.viewer import Browser, LiveViewer

from .harness import WIDE_LINKS, Bench, report

SECONDS = 10
# Every 20 ms, this takes the age of the latest moment that the chart has drawn. Events' times count from the epoch.
AGES = """const [seconds, done] = arguments, ages = [], until = Date.now() + 1000 * seconds;
import('./trace.js').then(({ trace }) => {
    const chart = document.getElementById('chart');
    let drawn = 0;
    const note = () => {
        if (chart.getAttribute('aria-busy') === 'false') drawn = (Number(trace.origin) + trace.end) / 1e6;
    };
    new MutationObserver(note).observe(chart, { attributeFilter: ['aria-busy'] });
    const timer = setInterval(() => {
        if (drawn) ages.push(Date.now() - drawn);
        if (Date.now() < until) return;
        clearInterval(timer);
        done(ages);
    }, 20);
});"""


def measure(bench: Bench, browser: Browser, what: str, *arguments: str) -> None:
    live = LiveViewer(bench.host, bench.folder, WIDE_LINKS, *arguments)
    browser.open(live.url)
    wait_until(lambda: browser.module("trace", "m.trace.end") > 2e9, "the chart to grow")
    ages = browser.driver.execute_async_script(AGES, SECONDS)
    last = live.finish()
    live.process.signal(signal.SIGINT).wait()
    facts = info(live.folder)
    assert last["events"] == facts["events"] and not facts["lost"] and browser.errors() == []
    report(f"{what}: behind, at worst", max(ages) / 1000, "s", at_most=1,
           detail=f"median {statistics.median(ages) / 1000:.2f} s; {last['events'] / last['end'] * 1e9:,.0f} events/s")


def run(bench: Bench) -> None:
    browser = bench.enter_context(contextlib.closing(Browser()))
    firmware = bench.build.firmware
    measure(bench, browser, "rare events, silent cores", "-e", "app:*", str(firmware("unending", PAUSE_US=500_000)))
    measure(bench, browser, "272 cores", "-e", "test:*", f"{firmware('counter', PAUSE_US=5000)}@0-15")
    measure(bench, browser, "one busy core", "-e", "app:*", str(firmware("unending", PAUSE_US=4)))
