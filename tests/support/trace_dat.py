# SPDX-License-Identifier: MIT
"""trace.dat files: written after trace-cmd.dat.v6(5), and read by `trace-cmd report` as the independent reader."""
import collections
import re
import struct
import subprocess

PAGE_SIZE = 4096
PADDING, TIME_EXTEND, TIME_STAMP, DELTA_BITS = 29, 30, 31, 27
MISSED, MISSED_STORED = 1 << 31, 1 << 30
DATE_OPTION, CLOCK_OPTION = 1, 4
HEADER_EVENT = b"# compressed entry header\n"
BLOCK = struct.Struct("<IIIHHQQq")
EVENT_BLOCK, STRINGS_BLOCK, THREADS_BLOCK = 3, 4, 6
# A newer trace-cmd prints the latency flags after the CPU.
LINE = re.compile(r"(?:\w+: )? *(.*)-(\d+) +\[(\d+)\] *\S* +(\d+)\.(\d{9}): (\w+): *(.*)")

Event = collections.namedtuple("Event", "ts cpu thread procname name fields")


class Kernel:
    """It lays out formats and pages as a kernel of this byte order and size of a long does."""

    def __init__(self, order="<", long_size=8):
        self.order, self.long_size = order, long_size
        self.formats = collections.defaultdict(list)

    def number(self, value, size):
        return (value % (1 << 8 * size)).to_bytes(size, "little" if self.order == "<" else "big")

    def declare(self, system, name, *fields):
        """A field is its declaration, size and sign. This gives a function that makes an event's bytes."""
        event_id, offset, lines = 100 + sum(map(len, self.formats.values())), 0, []
        common = [("unsigned short common_type", 2, 0), ("unsigned char common_flags", 1, 0),
                  ("unsigned char common_preempt_count", 1, 0), ("int common_pid", 4, 1)]
        for declaration, size, signed in (*common, *fields):
            lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n")
            offset += size
        lines.insert(len(common), "\n")
        text = f'name: {name}\nID: {event_id}\nformat:\n{"".join(lines)}\nprint fmt: ""\n'
        self.formats[system].append(text.encode())

        def make(thread, *values):
            fixed, tail, values = b"", b"", (event_id, 0, 0, thread, *values)
            for (declaration, size, _), value in zip((*common, *fields), values, strict=True):
                if declaration.startswith(("__data_loc", "__rel_loc")):
                    place = offset + len(tail) - (len(fixed) + size if declaration.startswith("__rel_loc") else 0)
                    tail, value = tail + value + b"\0", (len(value) + 1) << 16 | place
                fixed += value.ljust(size, b"\0") if isinstance(value, bytes) else self.number(value, size)
            return fixed + tail + bytes(-len(fixed + tail) % 4)

        return make

    def head(self, kind, delta):
        return self.number(delta << 5 | kind if self.order == "<" else kind << DELTA_BITS | delta, 4)

    def entry(self, delta, data):
        """`data` is an event's bytes, or the size of an event that the kernel has discarded."""
        before = b""
        if delta >> DELTA_BITS:
            before = self.head(TIME_EXTEND, delta % (1 << DELTA_BITS)) + self.number(delta >> DELTA_BITS, 4)
            delta = 0
        if isinstance(data, int):
            return before + self.head(PADDING, delta) + self.number(data, 4) + bytes(data - 4)
        if len(data) > 4 * (PADDING - 1):
            return before + self.head(0, delta) + self.number(len(data) + 4, 4) + data
        return before + self.head(len(data) // 4, delta) + data

    def page(self, time, body, lost=0):
        """A `lost` of None is a loss of unknown size."""
        commit = len(body) | (MISSED if lost != 0 else 0) | (MISSED_STORED if lost else 0)
        head = self.number(time, 8) + self.number(commit, self.long_size)
        return head + body + self.number(lost or 0, self.long_size)

    def pages(self, entries):
        """An entry is a time with data, or with a list of one count: so many events were lost before the next."""
        pages, body, start, last, lost = [], b"", 0, 0, 0
        for time, data in entries:
            if body and (isinstance(data, list) or len(body + self.entry(time - last, data)) > PAGE_SIZE - 24):
                pages.append(self.page(start, body, lost))
                body, lost = b"", 0
            if isinstance(data, list):
                lost, = data
            elif body or isinstance(data, bytes):
                start, last = (start, last) if body else (time, time)
                body, last = body + self.entry(time - last, data), time
        return pages + [self.page(start, body, lost)] * bool(body)

    def write(self, path, cpus, names=(), clock="mono", constants=b"", date_us=None):
        """`cpus` has the pages of each, and `names` the id and the name of each thread."""
        def sized(data, size):
            return self.number(len(data), size) + data

        header_page = (f"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                       f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_size};\tsigned:1;\n"
                       f"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                       f"\tfield: char data;\toffset:{8 + self.long_size};\tsize:{PAGE_SIZE - 8 - self.long_size};"
                       f"\tsigned:0;\n").encode()
        head = b"\x17\x08Dtracing6\0" + bytes([self.order == ">", self.long_size]) + self.number(PAGE_SIZE, 4)
        head += b"header_page\0" + sized(header_page, 8) + b"header_event\0" + sized(HEADER_EVENT, 8)
        head += self.number(0, 4) + self.number(len(self.formats), 4)
        for system, formats in self.formats.items():
            head += f"{system}\0".encode() + self.number(len(formats), 4) + b"".join(sized(f, 8) for f in formats)
        head += sized(b"", 4) + sized(constants, 4) + sized("".join(f"{t} {n}\n" for t, n in names).encode(), 8)
        head += self.number(len(cpus), 4) + b"options  \0" + self.number(CLOCK_OPTION, 2) + sized(b"", 4)
        if date_us:
            head += self.number(DATE_OPTION, 2) + sized(f"{date_us:#x}\0".encode(), 4)
        head += self.number(0, 2) + b"flyrecord\0"
        clocks = sized(f"[{clock}]".encode(), 8)
        offset = start = -(-(len(head) + 16 * len(cpus) + len(clocks)) // PAGE_SIZE) * PAGE_SIZE
        for pages in cpus:
            head += self.number(offset, 8) + self.number(len(pages) * PAGE_SIZE, 8)
            offset += len(pages) * PAGE_SIZE
        with open(path, "wb") as file:
            file.write((head + clocks).ljust(start, b"\0"))
            file.writelines(page.ljust(PAGE_SIZE, b"\0")[:PAGE_SIZE] for pages in cpus for page in pages)
        return path


def blocks(path):
    """The kind and the payload of each block in a file of a recording's folder ftrace."""
    data, at = path.read_bytes(), 0
    while at < len(data):
        _, _, size, kind, *_ = BLOCK.unpack_from(data, at)
        at += BLOCK.size + size
        yield kind, data[at - size:at]


def from_recording(recording, path):
    """The very pages of a recording, as a trace.dat."""
    folder, kernel, constants, names = recording / "ftrace", Kernel(), b"", {}
    for kind, payload in (*blocks(folder / "metadata.ftrace"), *blocks(folder / "threads.ftrace")):
        if kind == EVENT_BLOCK:
            system, _, text, _ = payload.split(b"\0")
            kernel.formats[system.decode()].append(text)
        elif kind == STRINGS_BLOCK:
            constants = payload.rstrip(b"\0")
        elif kind == THREADS_BLOCK:
            names |= {tid: name.split(b"\0")[0].decode() for tid, name in struct.iter_unpack("<8xI12x16s", payload)}
    cpus = [[page for _, page in blocks(folder / f"cpu{cpu}.ftrace") if page]
            for cpu in range(len(list(folder.glob("cpu*.ftrace"))))]
    return kernel.write(path, cpus, [item for item in names.items() if item[1]], constants=constants)


def trace_cmd(*arguments):
    return subprocess.run(["trace-cmd", *arguments], capture_output=True, check=True).stdout.decode(errors="replace")


def version_7(path, compression="zstd"):
    converted = path.with_name(f"{path.stem}-{compression}.dat")
    trace_cmd("convert", "-i", path, "-o", converted, "--file-version", "7", "--compression", compression)
    return converted


def reported(path):
    """The events that `trace-cmd report` prints, with the text of their raw fields; and each CPU's losses."""
    text = trace_cmd("report", "-t", "-R", "-N", "-i", path)
    found = [Event(int(m[4] + m[5]), int(m[3]), int(m[2]), m[1], m[6], m[7])
             for m in map(LINE.fullmatch, text.split("\n")) if m]
    losses = re.findall(r"CPU:(\d+) \[(?:(\d+) )?EVENTS DROPPED\]", text)
    return found, sorted((int(cpu), int(count or 0)) for cpu, count in losses)
