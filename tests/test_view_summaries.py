# SPDX-License-Identifier: MIT
"""What the chart says of things that are too small to draw is true."""
import bisect
import collections
import itertools
import random
import re

import pytest

from support import wait_until
from support.read import events, everything
from support.spans import spans_of, thread_of
from support.viewer import Viewer

pytestmark = pytest.mark.slow
EXACT, NO_NAME, DETAILED, PACKED = 256, -1, 1, 2
WIDE_LINKS = "link-rate=1e12,total-rate=1e14"
Thing = collections.namedtuple("Thing", "begin end name weight")
Drawn = collections.namedtuple("Drawn", "begin end name busy details")
SPAN = """#define SPAN(name, turns) do { DSU_SCOPE(app, name); for (volatile int k = 0; k < turns; k++); } while (0)
"""
THREE_SPANS = SPAN + """
DSU_DECLARE_TRACEPOINT(app, level, (DSU_DEC_FIELD(int, value), DSU_DEC_FIELD(int, total)))
DSU_DECLARE_TRACEPOINT(app, rare, ())
int main(void)
{
    for (int i = 0; i < 8000; i++) {
        dsu_tracepoint(app, level, i == 4001 ? -500 : 100, 123456789 + i);
        if (i == 5003)
            dsu_tracepoint(app, rare);
        SPAN(big, 138);
        SPAN(mid, 96);
        SPAN(small, 66);
    }
}"""


def lanes_of(trace, kind):
    return [(row, lane["id"]) for row in trace["rows"] for lane in row["lanes"] if lane["kind"] == kind]


def picture(viewer, lane, **window):
    rest, drawn = collections.deque(viewer.ask("chart", lanes=lane, form=DETAILED, **window)[0]), []
    while rest:
        numbers = [rest.popleft() for _ in range(4)]
        drawn.append(Drawn(*numbers, rest.popleft() if rest and isinstance(rest[0], list) else None))
    return drawn


def thin_picture(viewer, lane, **window):
    """A summary's details are the name that is sought."""
    text, = viewer.ask("chart", lanes=lane, form=PACKED, **window)
    numbers = (sum((ord(digit) - ord("]" if digit >= "]" else "0")) << 5 * i for i, digit in enumerate(word))
               for word in re.findall(r"[]-|]*[0-O]", text))
    drawn, end = [], 0
    for gap in numbers:
        begin = end + (~(gap // 2) if gap % 2 else gap // 2)
        end, name, busy = begin + next(numbers), next(numbers) - 1, EXACT + 1 - next(numbers)
        drawn.append(Drawn(begin, end, name, busy, next(numbers) - 1 if busy < EXACT else None))
    return drawn


def windows(end, count):
    """From the whole on, each three quarters as wide as the last."""
    chance = random.Random(20)
    for step in range(count):
        width = round(end * 0.75 ** step)
        start = chance.randrange(end - width + 1)
        yield {"start": start, "to": start + width, "pixels": (16, 60, 1300, 25, 400)[step % 5]}


def contents(drawn, things, window):
    """Pairs each with the things that it stands for. Nothing in view is left out, or drawn twice."""
    begins, taken = [thing.begin for thing in things], []
    for item in drawn:
        first, last = bisect.bisect_left(begins, item.begin), bisect.bisect_right(begins, item.end)
        own = [thing for thing in things[first:last] if thing.end <= item.end]
        assert (own[0].begin, own[-1].end) == (item.begin, item.end)
        taken += own
        yield item, own
    assert len(set(taken)) == len(taken)
    assert set(taken) >= {thing for thing in things if thing.end >= window["start"] and thing.begin <= window["to"]}


def check_lane(viewer, lane, things, count, sought=None, counted=False):
    """Gives how many summaries there were of each sort."""
    trace, seen = viewer.ask("trace"), collections.Counter()
    names, asked = trace["names"], {"sought": trace["names"].index(sought)} if sought else {}
    for window, read in itertools.product(windows(trace["end"], count), (picture, thin_picture)):
        pixel = (window["to"] - window["start"]) / window["pixels"]
        for item, own in contents(read(viewer, lane, **window, **asked), things, window):
            if item.busy >= EXACT:
                assert [thing.name for thing in own] == [names[item.name]]
                continue
            assert all(thing.end - thing.begin <= 3 * pixel for thing in own)
            assert all(later.begin - thing.end <= 3 * pixel for thing, later in zip(own, own[1:]))
            weights = collections.Counter()
            for thing in own:
                weights[thing.name] += thing.weight
            (heaviest, most), (_, second) = [*weights.most_common(2), (None, -1)][:2]
            total = sum(weights.values())
            if item.name != NO_NAME:
                assert names[item.name] == heaviest and most > second
            # Where a name has three quarters, silence would be no honesty.
            assert item.name != NO_NAME or most <= 0.75 * total
            assert counted or abs(item.busy - 255 * total / (item.end - item.begin)) <= 1
            seen["led" if item.name != NO_NAME else "mixed"] += 1
            seen["sought"] += sought in weights
            if read is thin_picture:
                assert (item.details != NO_NAME and names[item.details]) == (sought in weights and sought)
                continue
            number, claimed, slack, *pairs = item.details
            listed = {names[name]: weight for name, weight in zip(pairs[::2], pairs[1::2])}
            assert (number, claimed) == (len(own), total)
            assert all(name in weights and weight <= weights[name] <= weight + slack for name, weight in listed.items())
            assert (sought in listed) == (sought in weights)
            seen["bounded" if slack else "exact"] += 1
    return seen


def test_pictures_at_any_zoom_agree_with_print(host, work, build, record):
    recording = record("-e", "app:*", build.firmware("mixture"), sim=WIDE_LINKS)
    items, viewer = everything(recording), Viewer(host, work, recording)
    trace, origin = viewer.ask("trace"), items[0]["ts"]
    spans = [Thing(span.begin - origin, span.end - origin, span.name, span.ns) for span in spans_of(items)]
    marks = [Thing(e["rel_ns"], e["rel_ns"], e["name"], 1) for e in items if re.match("app:(mark|rare)", e["name"])]
    lane = {kind: next(lane for row, lane in lanes_of(trace, kind) if row["kind"] in ("core", "counter"))
            for kind in ("spans", "instants", "counter")}
    assert len({span.name for span in spans}) == 80
    for seen in (check_lane(viewer, lane["spans"], spans, 24),
                 check_lane(viewer, lane["instants"], marks, 24, counted=True)):
        assert all(seen[sort] > 10 for sort in ("led", "mixed", "bounded", "exact")), seen
    assert check_lane(viewer, lane["instants"], marks, 24, sought="app:rare", counted=True)["sought"] > 10

    points = [e for e in items if e["name"] == "app:level"]
    ends = [e["rel_ns"] for e in points[1:]] + [trace["end"]]
    values = [Thing(e["rel_ns"], end, None, e["fields"]["value"]) for e, end in zip(points, ends)]
    for window in windows(trace["end"], 24):
        for item, own in contents(picture(viewer, lane["counter"], **window), values, window):
            numbers = [thing.weight for thing in own]
            assert item.details == [len(own), 0, str(min(numbers)), str(max(numbers))]
    viewer.stop()


def test_summaries_of_running_threads_and_of_states_agree_with_print(host, work, build, record):
    recording = record("-e", "os:*", build.firmware("busy", SCALE=1500), sim=WIDE_LINKS)
    viewer = Viewer(host, work, recording)
    trace, source = viewer.ask("trace"), "card0/node0/core0"
    switches = [e for e in events(recording) if e["name"] == "os:context_switch" and e["source"] == source]
    rows = {row["thread"]: row for row in trace["rows"] if row["source"] == source}
    turns = [(thread_of(e, e["fields"]["next"])[1], e["rel_ns"], after["rel_ns"])
             for e, after in zip(switches, switches[1:])]
    lane, = (lane for row, lane in lanes_of(trace, "running") if row is rows[0])
    things = [Thing(begin, end, rows[thread]["name"], end - begin) for thread, begin, end in turns if thread]
    close = [Thing(*item[:2], trace["names"][item.name], item.end - item.begin) for item in closely(viewer, lane)]
    assert len(things) > 200 and set(things) <= set(close)
    assert check_lane(viewer, lane, close, 8)["exact"] > 0
    for thread in {thread for thread, *_ in turns if thread}:
        lane, = (lane for row, lane in lanes_of(trace, "state") if row is rows[thread])
        close = [Thing(*item[:2], trace["names"][item.name], item.end - item.begin) for item in closely(viewer, lane)]
        assert {(begin, end) for own, begin, end in turns if own == thread} <= \
            {thing[:2] for thing in close if thing.name == "running"}
        assert check_lane(viewer, lane, close, 8)["exact"] > 0
    viewer.stop()


def closely(viewer, lane):
    """All of a lane's items, at a nanosecond to the pixel."""
    found = {item for start in range(0, viewer.ask("trace")["end"], 16000)
             for item in picture(viewer, lane, start=start, to=start + 15999, pixels=16000)}
    return sorted(found)


def place(page, at, name, kind):
    row, = (number for number, row in enumerate(page.viewer.ask("trace")["rows"]) if row["name"] == name)
    return page.offset_of(at, row, kind)


def tooltip(page, x, y):
    page.pointer_at(x, y).perform()
    return page.find("#tooltip").text.split("\n")


def written(page):
    """The texts that the chart draws."""
    page.driver.execute_script("""const context = document.getElementById('canvas').getContext('2d');
        window.texts = [];
        context.fillText = (...given) => {
            texts.push(given[0]);
            CanvasRenderingContext2D.prototype.fillText.apply(context, given);
        };""")
    page.module("chart", "m.redraw()")
    return set(page.settle().driver.execute_script("return texts"))


def column(page, x, y, height):
    return [tuple(page.colour_at(x, y - 1 + line)) for line in range(height)]


def colour_of(page, name):
    return tuple(bytes.fromhex(page.module("look", f"m.colourOf('{name}')")[1:]))


def near(colour, other):
    return all(abs(a - b) <= 12 for a, b in zip(colour, other))


@pytest.fixture
def three_spans(build, record):
    return record("-e", "app:*", build.snippet(THREE_SPANS), sim=WIDE_LINKS)


def test_where_no_span_has_most_of_the_time_each_gets_its_share(view, three_spans):
    spans, page = spans_of(everything(three_spans)), view(three_spans)
    length = spans[-1].end - spans[0].begin
    shares = {name: sum(span.ns for span in spans if span.name == name) / length
              for name in ("app:big", "app:mid", "app:small")}
    assert 0.5 > shares["app:big"] > shares["app:mid"] > shares["app:small"]
    label = ", ".join(f"{name} {round(100 * share)}%" for name, share in shares.items())
    texts = written(page)
    assert label in texts and not any("mostly" in text for text in texts)
    for part in (0.3, 0.6, 0.9):
        x, y = place(page, part * length, "core0", "spans")
        lines, pixels = tooltip(page, x, y), column(page, x, y, 15)
        assert lines[0].endswith(" spans, mixed")
        assert lines[1:4] == [f"{name}: {round(100 * share)}%" for name, share in shares.items()]
        for name, share in shares.items():
            colour = colour_of(page, name)
            assert abs(sum(near(pixel, colour) for pixel in pixels) - 15 * share) < 1.5


def test_mostly_is_said_where_it_is_so(view, build, record):
    firmware = build.snippet(SPAN + """int main(void)
        {
            for (int i = 0; i < 4000; i++) { SPAN(first, 150); SPAN(second, 20); SPAN(third, 20); }
            for (int i = 0; i < 4000; i++) { SPAN(first, 20); SPAN(second, 20); SPAN(third, 150); }
        }""")
    page = view(record("-e", "app:*", firmware, sim=WIDE_LINKS))
    assert {text for text in written(page) if "app:" in text} == {"mostly app:first", "mostly app:third"}
    for part, name in (0.25, "app:first"), (0.75, "app:third"):
        assert tooltip(page, *place(page, part * page.state["to"], "core0", "spans"))[0].endswith(f"mostly {name}")


def test_a_counter_shows_its_dip_and_all_its_digits(view, three_spans):
    page = view("--counter", "app:level.value", "--counter", "app:level.total", three_spans)
    points = events("-e", "app:level", three_spans)
    assert {"-500 to 100", "123,456,789 to 123,464,788"} <= written(page)
    x, y = place(page, points[4001]["rel_ns"], "app:level.value", "counter")
    plain = page.colour_at(x + 20, y + 24)
    dip = [x + step for step in range(-4, 5) if page.colour_at(x + step, y + 24) != plain]
    assert any(tooltip(page, at, y)[0] == "app:level.value: -500 to 100" for at in dip)

    def height(point):
        x, y = place(page, point["rel_ns"], "app:level.total", "counter")
        pixels = column(page, x, y, 29)
        return pixels.index(next(pixel for pixel in pixels if pixel != pixels[0]))

    assert height(points[2500]) - height(points[6500]) >= 10
    page.module("state", f"m.show({points[0]['rel_ns']}, {points[3]['rel_ns']})")
    x, y = place(page.settle(), (points[0]["rel_ns"] + points[1]["rel_ns"]) / 2, "app:level.total", "counter")
    assert tooltip(page, x, y)[0] == "app:level.total = 123,456,789"


def test_counters_are_exact_whatever_their_type(view, build, record):
    page = view(record("-e", "app:*", build.snippet("""int main(void)
        {
            for (int i = 0; i < 5000; i++) {
                dsu_counter(app, huge, UINT64_MAX - (i == 777 ? 3 : 1));
                dsu_counter(app, real, i == 99 ? 0.1 + 0.2 : i == 999 ? 1.7e308 : i == 1999 ? __builtin_nan("") : 1.0);
                dsu_counter(app, single, i == 5 ? -__builtin_inff() : 0.1f);
                dsu_counter(app, never, __builtin_nan(""));
                if (i == 3000)
                    dsu_counter(app, both, INT64_MIN);
                dsu_counter(app, both, UINT64_MAX);
            }
        }"""), sim=WIDE_LINKS))
    assert {f"{2 ** 64 - 4:,} to {2 ** 64 - 2:,}", f"{0.1 + 0.2} to 1.7e+308, and NaN", "0.1, and -Infinity", "NaN",
            f"{-2 ** 63:,} to {2 ** 64 - 1:,}"} <= written(page)


@pytest.mark.parametrize("how", ["search", "rule"])
def test_a_rare_instant_shows_among_many_while_it_is_sought(view, build, record, how):
    recording = record("-e", "app:mark*,app:rare", build.firmware("mixture"), sim=WIDE_LINKS)
    page, rare = view(recording), events("-e", "app:rare", recording)
    if how == "search":
        page.type("#search", "app:rare")
        wait_until(lambda: page.state["search"] == "app:rare", "the search")
    else:
        page.viewer.change("colours", add={"pattern": "rare", "colour": "#ff0000"})
        page.open(page.viewer.url)
        wait_until(lambda: colour_of(page, "app:rare") == (255, 0, 0), "the rule")
    colour = colour_of(page.settle(), "app:rare")
    assert len(rare) == 3
    for event in rare:
        x, y = place(page, event["rel_ns"], "core0", "instants")
        shown = [x + step for step in range(-9, 10) if near(page.colour_at(x + step, y + 4), colour)]
        assert shown and all(abs(at - x) <= 7 for at in shown)
        assert any(re.fullmatch("app:rare: \u2265?1", line) for at in shown for line in tooltip(page, at, y - 2))


def test_a_thin_line_has_the_colour_of_what_leads(view, build, record):
    firmware = build.snippet(SPAN + """static void work(void *unused)
        {
            (void)unused;
            for (int i = 0; fw_core() < 3 && i < 2000; i++) {
                SPAN(first, (i < 1000 ? 138 : 66));
                SPAN(second, 96);
                SPAN(third, (i < 1000 ? 66 : 138));
            }
        }
        int main(void) { fw_parallel(work, NULL); }""")
    page = view(record("-e", "app:*", firmware, sim=WIDE_LINKS)).click("#fold")
    for part, name in (0.25, "app:first"), (0.75, "app:third"):
        x, y = place(page, part * page.state["to"], "core1", "spans")
        assert near(page.colour_at(x, y), colour_of(page, name))
        assert tooltip(page, x, y - 2)[0] == f"several spans, of which {name} takes the most time"


def test_an_interrupt_has_the_name_that_the_tables_give_it(view, build, record):
    recording = record("-e", "*", build.firmware("busy"), sim=WIDE_LINKS)
    items, page = everything(recording), view(recording)
    timer, = {e["fields"]["irq"] for e in items if e["name"].endswith(":irq_name") and e["fields"]["name"] == "timer"}
    span = next(span for span in spans_of(items) if span.name == "os:irq" and span.thread == ("card0/node0/core0", 0)
                and items[span.order]["fields"]["irq"] == timer)
    begin = span.begin - items[0]["ts"]
    page.module("state", f"m.show({begin}, {begin + span.ns})")
    assert "os:irq timer" in written(page.settle())
    # Searches, rules and the details go by the span's name.
    trace = page.viewer.ask("trace")
    assert {trace["names"][int(number)] for number in trace["handlers"]} == {"os:irq"}


def test_one_name_s_summaries_follow_how_busy_it_is(host, work, build, record):
    firmware = build.snippet(SPAN + """int main(void)
        {
            for (int i = 0; i < 30000; i++) {
                int is_light = i / 1000 == 17;

                SPAN(work, (is_light ? 2 : 20));
                for (volatile int k = 0; k < (is_light ? 20 : 2); k++);
            }
        }""")
    recording = record("-e", "app:*", firmware, sim=WIDE_LINKS)
    items, viewer = everything(recording), Viewer(host, work, recording)
    spans = [Thing(span.begin - items[0]["ts"], span.end - items[0]["ts"], span.name, span.ns)
             for span in spans_of(items)]
    (_, lane), = lanes_of(viewer.ask("trace"), "spans")
    assert check_lane(viewer, lane, spans, 12)["led"] > 0
    drawn = picture(viewer, lane, start=0, to=spans[-1].end, pixels=1300)
    for span, is_light in (spans[16800], False), (spans[17200], True), (spans[17800], True), (spans[18200], False):
        item, = (item for item in drawn if item.begin <= span.begin < item.end)
        assert (item.busy < 100) if is_light else (item.busy > 160)
    viewer.stop()


def test_the_chart_says_when_its_server_has_gone_and_stops_waiting(view, three_spans):
    page = view(three_spans)
    page.viewer.stop()
    page.module("state", "m.show(0, 5000)")
    assert "does not answer" in page.settle().find("#message").text
