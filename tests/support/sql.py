# SPDX-License-Identifier: MIT
"""Asking query, and holding its tables to what the other readers say."""
import collections
import json

from .read import dsutrace, everything, info

PARTS = "self", "switched_out", "interrupted", "stalled", "sim_lag"


def answers(statements, *arguments, status=0):
    """One list of rows for each statement."""
    text = dsutrace("query", "--json", ";".join(statements), *arguments, status=status).stdout
    found = json.loads("[" + text.replace("]\n[", "],[") + "]")
    assert len(found) == len(statements)
    return found


def ask(statement, *arguments, status=0):
    return answers([statement], *arguments, status=status)[0]


def tuples(rows):
    return [tuple(row.values()) for row in rows]


def stats(table, *arguments, status=0):
    return json.loads(dsutrace("stats", "--json", table, *arguments, status=status).stdout)


def assert_events_agree(rows, printed):
    keys = "fields", "labels", "context", "cut"
    assert [(row["ts"], row["name"], row["source"], *(json.loads(row[key]) for key in keys)) for row in rows] == [
        (e["rel_ns"], e["name"], e["source"], *(e.get(key, {}) for key in keys)) for e in printed]


def assert_spans_agree(spans, rows):
    groups = collections.defaultdict(list)
    for span in spans:
        groups[span["source"], span["name"]].append(span)
        assert span["complete"] == (span["outcome"] == "complete")
        assert span["end_ts"] == span["ts"] + (span["dur"] or 0)
    expected = {(row["source"], row["name"]): row for row in rows if row["source"] != "all"}
    assert groups.keys() == expected.keys()
    for place, group in groups.items():
        whole = [span for span in group if span["complete"]]
        clipped = [span for span in group if span["outcome"] == "clipped"]
        lengths = [span["dur"] - span["sim_lag"] for span in whole]
        parts = PARTS[:1] if any(span["recursed"] for span in whole) else PARTS
        found = {"calls": len(whole), "incomplete": len(group) - len(whole),
                 "total_ns": sum(span["dur"] - span["recursed"] for span in whole),
                 "clipped_ns": sum(span["dur"] - span["recursed"] for span in clipped),
                 "min_ns": min(lengths, default=None), "max_ns": max(lengths, default=None),
                 **{f"{part}_ns": sum(span[part] for span in whole) for part in parts}}
        assert found == {key: expected[place][key] for key in found}, place


def assert_states_agree(states, threads, rows):
    sums, ends = collections.defaultdict(collections.Counter), {}
    for state in states:
        assert state["dur"] > 0 and state["ts"] >= ends.get(state["thread_id"], state["ts"])
        ends[state["thread_id"]] = state["end_ts"]
        sums[state["thread_id"]][state["state"]] += state["dur"]
    kinds = "running", "ready", "unknown"
    found = [(threads[number]["tid"], *(times[kind] for kind in kinds)) for number, times in sums.items()]
    expected = [(row["thread"], *(row[f"{kind}_ns"] or 0 for kind in kinds)) for row in rows]
    # In a window, stats has no row for a thread that neither ran nor was ready.
    assert sorted(row for row in found if any(row[1:3])) == sorted(row for row in expected if any(row[1:3]))


def assert_agrees(*arguments, status=0, is_window=False):
    """With print and stats; and with check, which counts differently in a window. Gives the tables."""
    names = "event", "span", "thread", "state", "flow", "loss", "trace"
    tables = dict(zip(names, answers([f"SELECT * FROM {name}" for name in names], *arguments, status=status)))
    threads = {row["id"]: row for row in tables["thread"]}
    assert_events_agree(tables["event"], everything(*arguments, status=status))
    assert_spans_agree(tables["span"], stats("--spans", *arguments, status=status))
    assert_states_agree(tables["state"], threads, stats("--threads", *arguments, status=status))
    assert {row["thread_id"] for name in names[:2] for row in tables[name]} - {None} <= threads.keys()
    assert tables["trace"][0]["damaged"] == (status == 3)
    if is_window or {"--begin", "--end", "--span"} & set(arguments):
        return tables
    verdict = json.loads(dsutrace("check", "--json", *arguments, status=None).stdout)
    assert {"events": sum(not row["name"].startswith("dsu:") for row in tables["event"]),
            "spans": sum(row["complete"] for row in tables["span"]),
            "messages": sum(row["complete"] for row in tables["flow"])}.items() <= verdict.items()
    assert sum(row["count"] or 0 for row in tables["loss"]) == info(*arguments, status=status)["lost"]
    return tables
