# SPDX-License-Identifier: MIT
"""A Perfetto trace as its viewer takes it: by time, with a stack of slices on each track."""
import collections
import functools
import subprocess
from pathlib import Path

from google.protobuf import descriptor_pb2, message_factory

from .read import dsutrace

BEGIN, END, INSTANT, COUNTER = range(1, 5)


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
        self.tracks, self.names, self.annotation_names, strokes = {}, {}, {}, []
        self.slices, self.instants, self.kernel = [], [], []
        self.counters, self.flows = collections.defaultdict(list), collections.defaultdict(dict)
        for packet in trace.packet:
            self.names.update((n.iid, n.name) for n in packet.interned_data.event_name)
            self.annotation_names.update((n.iid, n.name) for n in packet.interned_data.annotation_name)
            self.kernel += [(packet.ftrace_events.cpu, event) for event in packet.ftrace_events.event]
            if packet.HasField("track_descriptor"):
                self.add_track(packet.track_descriptor)
            if packet.HasField("track_event"):
                strokes.append(self.stroke(packet.timestamp, packet.track_event))
        self.stack_up(sorted(strokes, key=lambda stroke: stroke["ts"]))

    def add_track(self, track):
        above = self.tracks[track.parent_uuid] if track.HasField("parent_uuid") else ()
        self.tracks[track.uuid] = (*above, track.name or track.thread.name or str(track.thread.tid))

    def value(self, annotation):
        if annotation.element:
            return [self.value(element) for element in annotation.element]
        if annotation.member:
            return self.fields(annotation.member)
        return getattr(annotation, annotation.WhichOneof("value"))

    def fields(self, annotations):
        return {self.annotation_names[a.name_iid]: self.value(a) for a in annotations}

    def stroke(self, ts, event):
        stroke = {"ts": ts, "type": event.type, "track": self.tracks[event.track_uuid], "uuid": event.track_uuid,
                  "name": event.name_iid and self.names[event.name_iid], "fields": self.fields(event.annotation)}
        for side, ids in (("from", event.flow_ids), ("to", event.terminating_flow_ids)):
            for flow in ids:
                self.flows[flow][side] = stroke
        if event.type == COUNTER:
            self.counters[stroke["track"]].append(event.counter_value or event.double_counter_value)
        return stroke

    def stack_up(self, strokes):
        stacks = collections.defaultdict(list)
        for stroke in strokes:
            if stroke["type"] == BEGIN:
                stacks[stroke["uuid"]].append(stroke)
                self.slices.append(stroke)
            elif stroke["type"] == END:
                begin = stacks[stroke["uuid"]].pop()
                stroke["name"] = begin["name"]
                begin.update(duration=stroke["ts"] - begin["ts"], fields=begin["fields"] | stroke["fields"])
            elif stroke["type"] == INSTANT:
                self.instants.append(stroke)
        assert not any(stacks.values())

    def arrows(self):
        return [(ends["from"], ends["to"]) for ends in self.flows.values() if len(ends) == 2]
