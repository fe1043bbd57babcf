# SPDX-License-Identifier: MIT
"""What this build offers to programs and scripts, as lines of text, and which of them the manual names.

`python3 -m support.surface` adds those that the manual names to formats/surface.
"""
import json
import re
import subprocess
import tempfile
from pathlib import Path

from . import BUILD, DSU_SIM, ROOT
from .read import dsutrace
from .samples import FORMATS, sample

COMMANDS = re.findall(r"^  ([a-z]+)  ", dsutrace("--help").stdout, re.MULTILINE)
UAPI = [ROOT / f"kmod/uapi/dsu_{name}.h" for name in ("card", "ioctl", "wire")]
HEADERS = [*UAPI, BUILD / "include/epapi.h", BUILD / "include/mppa_trace.h",
           *(BUILD / f"include/dsutrace/{name}.h"
             for name in "error dsutrace timeline soft hooks hooks/values tasks".split()),
           *sorted(BUILD.glob("lib/dsutrace/firmware/include/dsu/*.h"))]
FLAGS = ("-Werror", "-D_GNU_SOURCE", f"-I{BUILD}/include", f"-I{BUILD}/lib/dsutrace/firmware/include")
# Two underscores mark what is private.
PUBLIC = r"(?:dsu|DSU|fw|FW|mppa|MPPA|ePAPI|EPAPI|PAPI)_(?!_)\w+"
# Commands that give JSON, each with a sample to read and the page that describes its keys.
JSON_COMMANDS = (
    ("print", "v1-recording", "reading"), ("info", "v1", "reading"), ("check", "v1-tasks", "reading"),
    *((f"stats --{table}", "v1-recording", "analysis") for table in ("spans", "counts", "queues", "locks")),
    ("stats --threads", "v2-names", "analysis"),
    ("stats --tasks", "v1-tasks", "dataflow"), ("stats --counters", "v1-tasks", "counters"),
    ("stats --ranks", "v1-ranks", "mpi"), ("why --frames", "v1-tasks", "why"),
    ("why --firing=join,3", "v1-tasks", "dataflow"), ("profile", "v1-tasks", "profile"),
    ("diff SAMPLE", "v1-recording", "diff"), ("stats --tree", "v1-recording", "analysis"))
# Given the names of types, in gdb.
LAYOUTS = """
def members(kind, start):
    for field in kind.fields():
        offset = start + field.bitpos // 8
        yield from [(field.name, offset, field.type.sizeof)] if field.name else members(field.type, offset)

for name in NAMES:
    kind = gdb.lookup_type(name)
    if name.startswith("enum"):
        for field in kind.fields():
            print("constant", field.name, field.enumval)
        continue
    print("size", name, kind.sizeof)
    for member in members(kind, 0):
        print("member", name, *member)
print("end")
"""


def output(*argv, **options):
    return subprocess.check_output(argv, text=True, **options)


def including(headers):
    return "".join(f'#include "{header}"\n' for header in headers)


def layouts(folder, headers, *compiler):
    output(*compiler, "-g", "-fno-eliminate-unused-debug-types", *FLAGS, "-c", "-o", folder / "types.o",
           "-xc", "-", input=including(headers))
    names = sorted({name for header in headers for name in
                    re.findall(rf"^((?:struct|enum) {PUBLIC}) {{", header.read_text(), re.MULTILINE)})
    (folder / "layouts.py").write_text(LAYOUTS.replace("NAMES", repr(names)))
    lines = output("gdb-multiarch", "-nx", "-batch", "-x", folder / "layouts.py", folder / "types.o").splitlines()
    assert lines.pop() == "end", "gdb exits with 0 after an error in a script"
    return lines


def declarations(folder):
    compiler = ("cc", *FLAGS, "-xc", "-")
    output(*compiler, "-fsyntax-only", "-aux-info", folder / "aux", input=including(HEADERS))
    prototypes, defined = (folder / "aux").read_text(), output(*compiler, "-E", "-dM", input=including(HEADERS))
    yield from (f"function {found}" for found in re.findall(rf"extern (.*\b{PUBLIC} \(.*);", prototypes))
    macros = re.findall(rf"^#define ({PUBLIC})(\(.*?\))? (.*)", defined, re.MULTILINE)
    numbers = [name for name, arguments, body in macros if not arguments and re.search(r"\d|(DSU|FW)_[A-Z]", body)
               and not re.search(r'"|DSU__|dsu__|__attribute__', body) and not name.startswith("MPPA")]
    yield from (f"macro {name}{re.sub(r'[a-z_]+', '_', arguments)}" for name, arguments, _ in macros
                if name not in numbers and not name.endswith("_H"))
    # An ioctl's number holds its struct's size, which may grow.
    prints = "".join(f'printf("constant {name} %lld\\n", (long long)({name}){" & ~IOCSIZE_MASK" * ("_IOC_" in name)});'
                     for name in numbers)
    output(*compiler, "-DDSU_TRACE_DISABLE", "-o", folder / "numbers",
           input=f"#include <stdio.h>\n{including(HEADERS)}int main() {{{prints}}}")
    yield from output(folder / "numbers").splitlines()


def symbols():
    for library in BUILD.glob("lib/libdsutrace*.so"):
        soname = re.search(r"SONAME +(\S+)", output("objdump", "-p", library))[1]
        yield from (f"symbol {soname} {name}" for name in output("nm", "-Dj", "--defined-only", library).split()
                    if "@" in name)


def options():
    """Gives each line with the spelling to look for in the manual."""
    for command in (*COMMANDS, "dsu-sim"):
        text = output(DSU_SIM, "--help") if command == "dsu-sim" else dsutrace(command, "--help").stdout
        for short, name in re.findall(r"^  (?:(-\w),|   ) (--[a-z][a-z-]*)", text, re.MULTILINE):
            yield from ((f"option {command} {spelling}", spelling) for spelling in (short, name)
                        if spelling and name not in ("--help", "--usage"))


def paths_in(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from paths_in(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(".fields"):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from paths_in(item, f"{path}.{key}")


def json_keys(folder):
    """Gives each line, and whether the command's page names every key on the way to it."""
    for command, name, page in JSON_COMMANDS:
        named = set(re.findall(r"[`\"](\w+)[`\"]", (ROOT / f"docs/{page}.md").read_text()))
        path = sample(name, folder)
        words = [path if word == "SAMPLE" else word for word in command.split()]
        for line in dsutrace(*words, "--json", path, status=None).stdout.splitlines():
            yield from ((f"key {command} {keys}", set(re.findall(r"\w+", keys)) <= named)
                        for keys in paths_in(json.loads(line)))


def words_of_the_manual():
    pages = (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.[ch]"))
    return {word for page in pages for word in re.findall(r"(?<![\w-])--?[a-z][a-z-]*|\w+", page.read_text())}


def name_in(line):
    """The name that a line about C is about: a function's, a constant's, or that of a member's struct."""
    found = re.search(rf"({PUBLIC}) \(" if line.startswith("function") else rf" ({PUBLIC})", line)
    return found and found[1]


def surface():
    """Maps each line to whether the manual names what it is about."""
    words = words_of_the_manual()
    with tempfile.TemporaryDirectory() as name:
        in_c = [*symbols(), *declarations(Path(name)), *layouts(Path(name), HEADERS, "cc")]
        keys = dict(json_keys(Path(name)))
    return {**{line: name_in(line) in words and not line.startswith("size") for line in in_c},
            **{line: spelling in words for line, spelling in options()}, **keys}


def promised():
    return set((FORMATS / "surface").read_text().splitlines())


if __name__ == "__main__":
    lines = promised() | {line for line, named in surface().items() if named}
    (FORMATS / "surface").write_text("".join(f"{line}\n" for line in sorted(lines)))
