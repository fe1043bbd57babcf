# SPDX-License-Identifier: MIT
"""Paje and OTF2 exports, as pj_dump, ViTE and otf2-print read them. Times count from the first event."""
import collections
import os
import re
import subprocess

from .read import dsutrace

Span = collections.namedtuple("Span", "track name begin end")
Message = collections.namedtuple("Message", "sender receiver sent received size")


def output_of(*argv):
    done = subprocess.run(argv, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout.decode()


class Paje:
    """An instant is a span without length, as in OTF2. `fields` has what each began with. Tracks go by path."""

    def __init__(self, stem, *arguments):
        self.path = stem.with_suffix(".paje")
        dsutrace("export", "--format", "paje", "-o", self.path, *arguments)
        self.spans, self.messages, self.fields, self.counters = [], [], [], collections.defaultdict(list)
        track = None
        for line in output_of("pj_dump", "--user-defined", "--float-precision=9", self.path).split("\n")[:-1]:
            kind, *cells = line.split(", ")
            if kind == "State":
                self.spans.append(Span(track, cells[6], self.ns(cells[2]), self.ns(cells[3])))
                self.fields.append(cells[7])
            elif kind == "Event":
                self.spans.append(Span(track, cells[3], self.ns(cells[2]), self.ns(cells[2])))
                self.fields.append(cells[4])
            elif kind == "Link":
                # The fields of a link's end come first if it precedes its start, as it may within the clock's bound.
                size, *places = cells[9:] if cells[9].isdigit() else (*cells[10:], cells[9])
                self.messages.append(Message(*places, self.ns(cells[2]), self.ns(cells[3]), int(size)))
            elif kind == "Variable":
                self.counters[track, cells[1]].append(float(cells[5]))
            else:
                assert kind == "Container", line
                track = ", ".join(cells[6:])

    def in_vite(self):
        """What ViTE says while it draws the file, and the labels that it draws."""
        picture = self.path.with_suffix(".svg")
        said = subprocess.run(["vite", self.path, "-e", picture], check=True, cwd=picture.parent, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              env={**os.environ, "QT_QPA_PLATFORM": "offscreen", "HOME": str(picture.parent)}).stdout
        return said, re.findall(r"<text .*?>(.*?)</text>", picture.read_text())

    @staticmethod
    def ns(text):
        return int(text.replace(".", ""))


class Otf2:
    def __init__(self, stem, *arguments):
        self.path = stem.with_suffix(".otf2")
        dsutrace("export", "--format", "otf2", "-o", self.path, *arguments)
        self.text = output_of("otf2-print", "-Werror", "--show-all", self.path)
        self.spans, self.counters = [], collections.defaultdict(list)
        tracks = dict(re.findall(r'^LOCATION +(\d+) +Name: "(.*?)" <', self.text, re.MULTILINE))
        stacks, ends = collections.defaultdict(list), collections.defaultdict(dict)
        for kind, location, ts, rest in re.findall(r"^(ENTER|LEAVE|METRIC|MPI_\w+) +(\d+) +(\d+) +(.*)", self.text,
                                                   re.MULTILINE):
            track, name = tracks[location], re.search('"(.*?)" <', rest)[1]
            if kind == "ENTER":
                stacks[track].append((name, int(ts)))
            elif kind == "LEAVE":
                self.spans.append(Span(track, *stacks[track].pop(), int(ts)))
                assert self.spans[-1].name == name
            elif kind == "METRIC":
                self.counters[track, name].append(float(re.search(r"; (\S+)\)$", rest)[1]))
            else:
                tag, size = re.search(r"Tag: (\d+), Length: (\d+)", rest).groups()
                ends[(track, name) if kind == "MPI_SEND" else (name, track), tag, int(size)][kind] = int(ts)
        assert not any(stacks.values())
        self.messages = [Message(*way, times["MPI_SEND"], times["MPI_RECV"], size)
                         for (way, _, size), times in ends.items()]
