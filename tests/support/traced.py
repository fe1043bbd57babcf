# SPDX-License-Identifier: MIT
"""Recording programs with -t and -f."""
import collections
import re

from . import BUILD, ROOT
from .read import check, everything, faults, info

SOURCES = ROOT / "tests/programs/traced"
MODULES = ROOT / "lib/intercept/modules"


class Recorded:
    def __init__(self, process, folder):
        self.out, self.err, self.folder = process.out, process.err, folder
        self.everything = everything(folder)
        self.events = [e for e in self.everything if not e["name"].startswith("dsu:")]
        self.calls = collections.Counter(short(e)[:-len("__in")] for e in self.events if e["name"].endswith("__in"))

    @property
    def lost(self):
        return info(self.folder)["lost"]

    def untraced(self):
        """The reason of the one dsu:untraced, which record must say and check must fail for."""
        note, = (e["fields"] for e in self.everything if e["name"] == "dsu:untraced")
        assert note["reason"] in self.err and "untraced" in faults(check(self.folder, status=None))
        return note["reason"]

    def fields(self, name):
        return [e["fields"] for e in self.events if short(e) == name]

    def threads(self, name):
        return {thread_of(e) for e in self.events if short(e) == name}

    def outline(self):
        """Like "f( g( ) mark )"."""
        return " ".join(")" if e["name"].endswith("__out") else short(e).replace("__in", "(") for e in self.events)

    def open_calls(self):
        """Those that never end. All others must nest."""
        stacks = collections.defaultdict(list)
        for event in self.events:
            name, _, side = short(event).rpartition("__")
            if side == "in":
                stacks[thread_of(event)].append(name)
            elif side == "out":
                assert stacks[thread_of(event)].pop() == name, event
        return [name for stack in stacks.values() for name in stack]


def short(event):
    return event["name"].split(":", 1)[1]


def thread_of(event):
    return event["source"], event["thread"]


def prototypes_agree(host, template, headers, *flags):
    """Has the compiler compare each of a template's wrappers with its declaration. Gives how many there are."""
    source = host.dsutrace("plugin", "--source", template).out
    names = re.findall(r'DSU_EXPORT_AS\("(\w+)"\)', source)
    checks = "".join(f"extern typeof({name}) dsu_wrap_{name};\n"
                     for name in names if not name.startswith("_") and not name.endswith(("_ptds", "_ptsz")))
    path = host.scratch / "prototypes.c"
    path.write_text(source + "".join(f"#include <{header}>\n" for header in headers) + checks)
    host.run("cc", "-fsyntax-only", "-D_GNU_SOURCE", '-DDSU_MODULE="m"', f"-I{BUILD}/include", *flags, path)
    return checks.count("\n")


def exports(host, path):
    return set(re.findall(r" [TWi] (\w+)", host.run("nm", "-D", "--defined-only", path).out))


def module_file(module):
    return BUILD / f"lib/dsutrace/modules/libdsutrace-module-{module}.so"


def wrapped_in_vain(host, module, library):
    """The functions that a module exports, and the library does not."""
    ours = exports(host, module_file(module))
    assert len(ours) > 10
    return ours - exports(host, library)
