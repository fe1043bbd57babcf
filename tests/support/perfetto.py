# SPDX-License-Identifier: MIT
"""
Exports as Perfetto's trace processor takes them. It sorts by time, keeps the file's order within a moment,
and has a stack of slices on each track, whose top an end closes whatever its name.
"""
import collections
import functools
import json
import re
import subprocess
from decimal import Decimal
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory

from .read import dsutrace

BEGIN, END, INSTANT, COUNTER = range(1, 5)
NEVER_MERGED = 2


@functools.cache
def trace_type():
    compiled = subprocess.check_output(["protoc", "-o/dev/stdout", "perfetto.proto"], cwd=Path(__file__).parent)
    return message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(compiled).file)["Trace"]


class Perfetto:
    def __init__(self, path, *arguments):
        dsutrace("export", "--format", "perfetto", "-o", path, *arguments)
        trace = trace_type().FromString(path.read_bytes())
        size = trace.ByteSize()
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == size, "a field has an unknown number or the wrong type"
        self.descriptors, self.names, self.annotation_names, self.processes, edges = {}, {}, {}, {}, []
        self.slices, self.instants, self.kernel, self.release = [], [], [], (4, 4)
        self.counters, self.flows = collections.defaultdict(list), collections.defaultdict(dict)
        for packet in trace.packet:
            self.names.update((n.iid, n.name) for n in packet.interned_data.event_name)
            self.annotation_names.update((n.iid, n.name) for n in packet.interned_data.annotation_name)
            self.kernel += [(packet.ftrace_events.cpu, event) for event in packet.ftrace_events.event]
            if packet.system_info.utsname.sysname == "Linux":
                self.release = tuple(map(int, re.match(r"(\d+)\.(\d+)", packet.system_info.utsname.release).groups()))
            if packet.HasField("track_descriptor"):
                self.describe(packet.track_descriptor)
            if packet.HasField("track_event"):
                assert packet.track_event.track_uuid in self.descriptors
                edges.append((packet.timestamp, packet.track_event))
        self.tracks = {}
        for uuid, track in self.descriptors.items():
            above = self.tracks[track.parent_uuid] if track.HasField("parent_uuid") else ()
            self.tracks[uuid] = (*above, track.name or track.thread.name or str(track.thread.tid))
        self.stack_up(self.edge(*edge) for edge in sorted(edges, key=lambda edge: edge[0]))

    def describe(self, track):
        """A track may be described again, in the same place. Only some then take the new name."""
        if track.HasField("process"):
            self.processes[track.uuid] = (track.process.pid, track.process.name)
            return
        known = self.descriptors.setdefault(track.uuid, track)
        assert len({(t.parent_uuid, t.thread.pid, t.thread.tid, t.sibling_merge_behavior) for t in (known, track)}) == 1
        if track.HasField("thread") or track.sibling_merge_behavior == NEVER_MERGED:
            self.descriptors[track.uuid] = track

    def end_states(self):
        """What each switch leaves its thread in, by the letters of the kernel's own trace; "?" if it is invalid."""
        letters = dict(zip((1 << bit for bit in range(6)), "SDTtXZ"))
        if self.release >= (4, 14):
            letters |= {0x40: "P", 0x80: "I", 0x100: "R+"}
        else:
            letters |= {0x40: "x", 0x80: "K", 0x100: "W", 0x200: "P", 0x400: "N",
                        0x1000 if self.release >= (4, 8) else 0x800: "R+"}
        states = [event.sched_switch.prev_state for _, event in self.kernel if event.HasField("sched_switch")]
        return ["?" if state > 0x1ff and self.release >= (4, 14) else
                "".join(letter for bit, letter in letters.items() if state & bit).replace("DN", "I") or "R"
                for state in states]

    def value(self, annotation):
        if annotation.element:
            return [self.value(element) for element in annotation.element]
        if annotation.member:
            return self.fields(annotation.member)
        return getattr(annotation, annotation.WhichOneof("value"))

    def fields(self, annotations):
        return {self.annotation_names[a.name_iid]: self.value(a) for a in annotations}

    def edge(self, ts, event):
        edge = {"ts": ts, "type": event.type, "track": self.tracks[event.track_uuid], "uuid": event.track_uuid,
                "name": event.name_iid and self.names[event.name_iid], "fields": self.fields(event.annotation)}
        for side, ids in (("from", event.flow_ids), ("to", event.terminating_flow_ids)):
            for flow in ids:
                self.flows[flow][side] = edge
        if event.type == COUNTER:
            self.counters[edge["track"]].append(event.counter_value or event.double_counter_value)
        return edge

    def stack_up(self, edges):
        stacks = collections.defaultdict(list)
        for edge in edges:
            stack = stacks[edge["uuid"]]
            edge["parent"] = stack[-1] if stack and edge["type"] != END else None
            if edge["type"] == BEGIN:
                stack.append(edge)
                self.slices.append(edge)
            elif edge["type"] == END:
                begin = stack.pop()
                edge["name"] = begin["name"]
                begin.update(duration=edge["ts"] - begin["ts"], fields=begin["fields"] | edge["fields"])
            elif edge["type"] == INSTANT:
                self.instants.append(edge)
        assert not any(stacks.values())

    def arrows(self):
        return [(ends["from"], ends["to"]) for ends in self.flows.values() if len(ends) == 2]


class Chrome:
    """The same of Chrome's JSON. A slice that does not fit into the one that is open would be dropped."""

    def __init__(self, path, *arguments):
        dsutrace("export", "--format", "chrome", "-o", path, *arguments)
        items = json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]
        self.processes = {i["pid"]: i["args"]["name"] for i in items if (i["ph"], i["name"]) == ("M", "process_name")}
        self.tracks = {(i["pid"], i["tid"]): i["args"]["name"] for i in items
                       if (i["ph"], i["name"]) == ("M", "thread_name")}
        self.slices, stacks = [], collections.defaultdict(list)
        for item in sorted((item for item in items if item["ph"] == "X"), key=lambda item: item["ts"]):
            row, ts, duration = (item["pid"], item["tid"]), int(item["ts"] * 1000), int(item["dur"] * 1000)
            stack = stacks[row]
            while stack and stack[-1]["end"] <= ts and not (stack[-1]["ts"] == ts and duration == 0):
                stack.pop()
            assert not stack or ts + duration <= stack[-1]["end"], (item, stack[-1])
            stack.append({"name": item["name"], "ts": ts, "duration": duration, "end": ts + duration, "row": row,
                          "track": self.tracks.get(row), "fields": item.get("args", {}),
                          "parent": stack[-1] if stack else None})
            self.slices.append(stack[-1])
