# SPDX-License-Identifier: MIT
"""The viewer in Chromium, with 100 million events of 272 cores: beside check, and beside 1 million."""
import contextlib
import re
import statistics
import time
from pathlib import Path

from support import DSUTRACE
from support.viewer import Browser, Viewer

from .harness import Bench, output_of, report, seconds

# Each zooms in by a third or pans, so the same keys show the same share of either trace.
KEYS = "wwwdwwwawwwdwwwawwwdsssasssdsss"
MOVE = """const [key, done] = arguments, start = performance.now();
const look = () => document.querySelector('#chart[aria-busy=false]') ?
    done(performance.now() - start) : setTimeout(look);
document.body.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
look();"""
PATIENCE_S = 900


def first_picture(bench: Bench, browser: Browser, recording: Path) -> tuple[Viewer, float]:
    start = time.perf_counter()
    viewer = Viewer(bench.host, bench.folder, recording, timeout=PATIENCE_S)
    browser.open(viewer.url)
    return viewer, time.perf_counter() - start


def move_ms(browser: Browser) -> float:
    """From a key until the new picture is drawn."""
    return float(statistics.median(browser.driver.execute_async_script(MOVE, key) for key in KEYS))


def worst_move_ms(browser: Browser) -> float:
    """The third slowest, on the way from the whole trace down to a microsecond."""
    times = [browser.driver.execute_async_script(MOVE, "0")]
    while browser.state["to"] - browser.state["from"] > 1000:
        times += [browser.driver.execute_async_script(MOVE, key) for key in "wd"]
    return float(sorted(times)[-3])


def peak_mb(viewer: Viewer) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{viewer.process.pid}/status").read_text())[0]) * 1024 / 1e6


def run(bench: Bench) -> None:
    small, large = bench.folder / "small", bench.folder / "large"
    output_of(*bench.record_command(small, 1e6))
    output_of(*bench.record_command(large, 100e6))
    checking = seconds(DSUTRACE, "check", large, runs=1)
    browser = bench.enter_context(contextlib.closing(Browser()))
    first_picture(bench, browser, small)
    small_move, small_worst = move_ms(browser), worst_move_ms(browser)

    viewer, first = first_picture(bench, browser, large)
    assert viewer.ask("trace")["events"] >= 100e6
    large_move, large_worst, memory = move_ms(browser), worst_move_ms(browser), peak_mb(viewer)
    viewer.stop()
    second = first_picture(bench, browser, large)[1]
    index = max(path.stat().st_blocks * 512 for path in (bench.folder / "cache/dsutrace").iterdir())
    assert browser.errors() == []

    report("first picture over check", first / checking, "times", at_most=5, detail=f"{first:.1f} s, {checking:.1f} s")
    report("second opening over the first", second / first, "", at_most=0.1, detail=f"{second:.2f} s")
    for what, own, other in (("the same moves", large_move, small_move), ("slow moves", large_worst, small_worst)):
        report(f"{what}, 100 M over 1 M", own / other, "", at_most=1.5, detail=f"{own:.0f} ms, {other:.0f} ms")
    report("the server's peak memory", memory, "MB", at_most=512)
    report("the index over the capture", index / (large / "card0.dsu").stat().st_size, "")
