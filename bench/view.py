# SPDX-License-Identifier: MIT
"""The viewer in Chromium: 100 million events of 272 cores beside 1 million, and many tracepoints or threads."""
import contextlib
import statistics
import time
from pathlib import Path

from support import DSUTRACE
from support.viewer import Browser, Viewer

from .harness import WIDE_LINKS, Bench, output_of, report, seconds

# Each zooms in by a third or pans, so the same keys show the same share of either trace.
KEYS = "wwwdwwwawwwdwwwawwwdsssasssdsss"
# The page may take a key up later, so a move counts as done only once the chart has been busy with it.
MOVE = """const [key, done] = arguments, chart = document.getElementById('chart'), start = performance.now();
const look = () => chart.ariaBusy === 'false' ? done(performance.now() - start) : setTimeout(look);
new MutationObserver((_, observer) => {
    observer.disconnect();
    look();
}).observe(chart, { attributeFilter: ['aria-busy'] });
document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));"""
# It gives whether the index is still growing, once the chart has drawn an item.
FIRST_PART = """const done = arguments[0];
const modules = ['trace', 'layout', 'picture'].map(name => import(`./${name}.js`));
Promise.all(modules).then(([{ trace }, { layout }, picture]) => {
    const hasItems = ({ lane }) => picture.itemsOf(lane).length;
    const look = () => layout.body.places.some(place => place.bands.some(hasItems)) ?
        requestAnimationFrame(() => setTimeout(done, 0, Boolean(trace.growing))) : setTimeout(look, 5);
    look();
});"""
PATIENCE_S = 900


def pictures(bench: Bench, browser: Browser, recording: Path) -> tuple[Viewer, float | None, float]:
    """From the command's start until the picture of a part, if one comes, and until that of the whole."""
    browser.driver.get("about:blank")
    start = time.perf_counter()
    viewer = Viewer(bench.host, bench.folder, recording, timeout=PATIENCE_S)
    browser.driver.get(viewer.url)
    is_part = browser.driver.execute_async_script(FIRST_PART)
    first = time.perf_counter() - start
    browser.settle()
    assert not browser.module("trace", "m.trace.growing")
    return viewer, first if is_part else None, time.perf_counter() - start


def move_ms(browser: Browser) -> float:
    """From a key until the new picture is drawn."""
    return float(statistics.median(browser.driver.execute_async_script(MOVE, key) for key in KEYS))


def worst_move_ms(browser: Browser) -> float:
    """The third slowest, on the way from the whole trace down to a microsecond."""
    times = [browser.driver.execute_async_script(MOVE, "0")]
    while browser.state["to"] - browser.state["from"] > 1000:
        times += [browser.driver.execute_async_script(MOVE, key) for key in "wd"]
    return float(sorted(times)[-3])


def selection_ms(viewer: Viewer, around: float) -> float:
    """The statistics of about 10,000 events, near that share of the trace."""
    trace, times = viewer.ask("trace"), []
    for step in range(11):
        begin = round(trace["end"] * (around + step / 300))
        start = time.perf_counter()
        viewer.ask("statistics", start=begin, to=begin + trace["end"] * 10_000 // trace["events"])
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def page_mb(browser: Browser) -> float:
    """What the page's scripts hold."""
    browser.driver.execute_cdp_cmd("HeapProfiler.collectGarbage", {})
    return float(browser.driver.execute_cdp_cmd("Runtime.getHeapUsage", {})["usedSize"]) / 1e6


def grow(bench: Bench, browser: Browser, what: str, count: int, firmware: str, pattern: str, **defines: int) -> None:
    """Beside a tenth as many."""
    figures = []
    for own in count // 10, count:
        recording = bench.folder / f"{firmware}{own}"
        output_of(DSUTRACE, "record", WIDE_LINKS, "-e", pattern, "-o", recording,
                  bench.build.firmware(firmware, COUNT=own, **defines))
        viewer, _, whole = pictures(bench, browser, recording)
        trace = viewer.ask("trace")
        assert max(len(trace["rows"]), len(trace["tracepoints"])) >= own
        figures.append((whole, viewer.peak_mb(), page_mb(browser)))
        viewer.stop()
    (few_s, few_mb, few_page), (many_s, many_mb, many_page) = figures
    report(f"{count:,} {what}: time over a tenth's", many_s / few_s, "", at_most=12,
           detail=f"{many_s:.2f} s, {few_s:.2f} s")
    report("  the server's peak memory", many_mb, "MB", at_most=200, detail=f"a tenth: {few_mb:.0f} MB")
    report("  the page's memory", many_page, "MB", at_most=200, detail=f"a tenth: {few_page:.0f} MB")


def run(bench: Bench) -> None:
    small, large = bench.folder / "small", bench.folder / "large"
    output_of(*bench.record_command(small, 1e6))
    output_of(*bench.record_command(large, 100e6))
    checking = seconds(DSUTRACE, "check", large, runs=1)
    browser = bench.enter_context(contextlib.closing(Browser()))
    browser.driver.set_script_timeout(PATIENCE_S)
    pictures(bench, browser, small)
    small_move, small_worst = move_ms(browser), worst_move_ms(browser)

    viewer, part, whole = pictures(bench, browser, large)
    assert viewer.ask("trace")["events"] >= 100e6
    large_move, large_worst, memory = move_ms(browser), worst_move_ms(browser), viewer.peak_mb()
    early, late = selection_ms(viewer, 0.01), selection_ms(viewer, 0.95)
    viewer.stop()
    second = pictures(bench, browser, large)[2]
    index = max(path.stat().st_blocks * 512 for path in (bench.folder / "cache/dsutrace").iterdir())
    assert browser.errors() == []

    report("first picture of a part, while the rest is indexed", part or whole, "s", at_most=2)
    report("whole picture over check", whole / checking, "times", at_most=5, detail=f"{whole:.1f} s, {checking:.1f} s")
    report("second opening over the first", second / whole, "", at_most=0.1, detail=f"{second:.2f} s")
    for what, own, other, most in (("the same moves", large_move, small_move, 1.3),
                                   ("slow moves", large_worst, small_worst, 1.5)):
        report(f"{what}, 100 M over 1 M", own / other, "", at_most=most, detail=f"{own:.0f} ms, {other:.0f} ms")
    report("statistics, a late selection over an early one", late / early, "", detail=f"{late:.0f} ms, {early:.0f} ms")
    report("the server's peak memory", memory, "MB", at_most=512)
    report("the index over the capture", index / (large / "card0.dsu").stat().st_size, "")
    grow(bench, browser, "tracepoints", 200_000, "many_tracepoints", "app:*")
    grow(bench, browser, "short threads", 100_000, "short_threads", "*", IDS=1_000_000)
    assert browser.errors() == []
