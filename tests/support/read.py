# SPDX-License-Identifier: MIT
"""Reading recordings: through dsutrace, and through Babeltrace as the independent reader."""
import collections
import json
import subprocess

import bt2

from . import DSUTRACE, PATIENCE_S, wait_until


def dsutrace(*arguments, status=0):
    """Any status will do if `status` is None."""
    done = subprocess.run([DSUTRACE, *map(str, arguments)], capture_output=True, text=True,
                          timeout=PATIENCE_S)
    assert status in (None, done.returncode), (arguments, done.returncode, done.stdout[-2000:],
                                               done.stderr)
    return done


def refusal(*arguments, status=1):
    """The one message of a command that fails."""
    done = dsutrace(*arguments, status=status)
    lines = [line for line in done.stderr.splitlines() if not line.startswith(("Try `", "information"))]
    assert done.stdout == "" and len(lines) in (1, 2 if status == 64 else 1), done.stderr
    return lines[0]


def everything(*arguments, status=0):
    """Events, and the notes of the provider dsu."""
    lines = dsutrace("print", "--json", *arguments, status=status).stdout.split("\n")
    return json.loads(f"[{','.join(lines[:-1])}]")


def events(*arguments, status=0):
    return [e for e in everything(*arguments, status=status) if not e["name"].startswith("dsu:")]


def info(*arguments, status=0):
    return json.loads(dsutrace("info", "--json", *arguments, status=status).stdout)


def wait_for_events(folder, count=100):
    def so_far():
        """A capture cannot be read between its creation and its header."""
        return json.loads(dsutrace("info", "--json", folder, status=None).stdout or "{}").get("events", 0)

    wait_until(lambda: so_far() >= count, "events")


def check(*arguments, status=0):
    return json.loads(dsutrace("check", "--json", *arguments, status=status).stdout)


def assert_windows_see_the_first_loss(path):
    """A loss of unknown length lies between its note and the event of its source before that."""
    items = everything(path)
    note = next(e for e in items if e["name"] == "dsu:lost")
    before = [e["rel_ns"] for e in items[:items.index(note)]
              if e["source"] == note["source"] and not e["name"].startswith("dsu:")][-1]
    for end, is_lost in (before, True), (before - 1, False):
        own = "-s", note["source"], "--end", f"{end}ns", path
        assert (info(*own)["lost"] >= note["fields"]["count"]) == is_lost
        assert ("loss" in faults(check(*own, status=None))) == is_lost


def faults(report):
    return {finding["kind"] for finding in report["findings"] if finding["fault"]}


def grouped(items, key):
    groups = collections.defaultdict(list)
    for item in items:
        groups[item[key]].append(item)
    return dict(groups)


def column(items, field):
    return [item["fields"][field] for item in items]


def plain(field):
    """A field of Babeltrace's as the value that JSON would hold."""
    for kind, convert in ((bt2._BoolFieldConst, bool), (bt2._IntegerFieldConst, int),
                          (bt2._RealFieldConst, float), (bt2._StringFieldConst, str)):
        if isinstance(field, kind):
            return convert(field)
    if isinstance(field, bt2._ArrayFieldConst):
        return [plain(item) for item in field]
    if isinstance(field, bt2._BitArrayFieldConst):
        return field.value_as_integer
    if isinstance(field, bt2._OptionFieldConst):
        return plain(field.field) if field.has_field else None
    if isinstance(field, getattr(bt2, "_BlobFieldConst", ())):
        return list(field.data)
    if isinstance(field, bt2._VariantFieldConst):
        return plain(field.selected_option)
    return {name: plain(member) for name, member in (field or {}).items()}


def babeltrace_events(*paths):
    return [{"ts": message.default_clock_snapshot.ns_from_origin, "name": message.event.name,
             "fields": plain(message.event.payload_field)}
            for message in bt2.TraceCollectionMessageIterator([str(path) for path in paths])
            if isinstance(message, bt2._EventMessageConst)]


def events_after_empty_packets(folder):
    """Trace Compass never gets to these: it ends a stream at an empty packet, unless that is the first."""
    packets, count = collections.defaultdict(list), 0
    for message in bt2.TraceCollectionMessageIterator(str(folder)):
        if isinstance(message, bt2._PacketBeginningMessageConst):
            packets[message.packet.stream.addr].append(0)
        elif isinstance(message, bt2._EventMessageConst):
            sizes = packets[message.event.stream.addr]
            sizes[-1] += 1
            count += 0 in sizes[1:]
    return count


def babeltrace_lines(path, *options):
    done = subprocess.run(["babeltrace2", *options, path], capture_output=True, check=True)
    return done.stdout.decode(errors="replace").split("\n")[:-1]


def comparable(items):
    """Events of one moment may come in either order."""
    return sorted((e["ts"], e["name"], json.dumps(e["fields"], sort_keys=True)) for e in items)


def merged(folder, *arguments, status=0):
    dsutrace("merge", "-o", folder, *arguments, status=status)
    return folder
