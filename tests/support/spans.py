# SPDX-License-Identifier: MIT
"""Spans and their times, worked out from print --json alone, by arithmetic on intervals."""
import collections
import dataclasses
import re

EDGE = re.compile(r"(.+?)(?:(__in|_ENTER|(?<=^irq_handler)_entry)|__out|_EXIT|(?<=^irq_handler)_exit)$")


@dataclasses.dataclass
class Span:
    name: str
    source: str
    thread: tuple
    order: int
    begin: int
    end: int = None

    @property
    def ns(self):
        return self.end - self.begin


def thread_of(event, number=None):
    """Thread 0 is another on each core."""
    number = event.get("thread", 0) if number is None else number
    if not number:
        return event["source"], 0
    return event["source"].rpartition("/")[0] if event["domain"] == "card" else "host", number


def spans_of(items):
    """The complete ones, in the order of their beginnings."""
    spans, open_spans = [], collections.defaultdict(list)
    for order, event in enumerate(items):
        if edge := EDGE.match(event["name"]):
            stack = open_spans[thread_of(event), edge[1]]
            if edge[2]:
                spans.append(Span(edge[1], event["source"], thread_of(event), order, event["ts"]))
                stack.append(spans[-1])
            elif stack:
                stack.pop().end = event["ts"]
    return [span for span in spans if span.end is not None]


def absences(items):
    """By thread: when it was switched out, and when it was stalled."""
    out, stalled = collections.defaultdict(list), collections.defaultdict(list)
    since = {}
    for event in items:
        fields, ts = event["fields"], event["ts"]
        if event["name"] in ("os:context_switch", "sched_switch"):
            prev, following = (thread_of(event, fields.get(key, fields.get(f"{key}_tid"))) for key in ("prev", "next"))
            since[prev] = ts
            if following in since:
                out[following].append((since.pop(following), ts))
        elif event["name"] == "dsu:stall":
            stalled[thread_of(event)].append((ts - fields["duration_ns"], ts))
    return out, stalled


def covered(span, intervals):
    total, reached = 0, span.begin
    for begin, end in sorted(i for i in intervals if i[0] < span.end and i[1] > span.begin):
        total += max(0, min(end, span.end) - max(begin, reached))
        reached = max(reached, end)
    return total


def spent(items):
    """Gives each span with where its time went. Each moment counts for the first of these that applies."""
    spans, (out, stalled) = spans_of(items), absences(items)
    lags = [(e["ts"] - e["fields"]["duration_ns"], e["ts"]) for e in items if e["name"] == "dsu:sim_lag"]
    for span in spans:
        later = [s for s in spans if s.thread == span.thread and s.order > span.order and s.begin < span.end]
        causes = {"sim_lag_ns": lags if span.source.startswith("card") else [], "stalled_ns": stalled[span.thread],
                  "switched_out_ns": out[span.thread],
                  "interrupted_ns": [(s.begin, s.end) for s in later if s.name in ("os:irq", "irq_handler")],
                  "inner": [(s.begin, s.end) for s in later]}
        shares, so_far = {}, []
        for key, intervals in causes.items():
            so_far = so_far + intervals
            shares[key] = covered(span, so_far) - sum(shares.values())
        shares["self_ns"] = span.ns - sum(shares.values())
        del shares["inner"]
        yield span, shares
