# SPDX-License-Identifier: MIT
"""What programs and scripts may rely on, as lines of text. `python3 -m support.surface` prints them."""
import json
import re
import subprocess
import tempfile
from pathlib import Path

from . import BUILD, DSU_SIM, ROOT
from .read import dsutrace

FORMATS = ROOT / "tests/formats"
COMMANDS = re.findall(r"^  ([a-z]+)  ", dsutrace("--help").stdout, re.MULTILINE)
UAPI = [ROOT / f"kmod/uapi/dsu_{name}.h" for name in ("card", "ioctl", "wire")]
HEADERS = [*UAPI, BUILD / "include/epapi.h", BUILD / "include/mppa_trace.h", BUILD / "include/dsutrace/soft/layout.h",
           *(BUILD / f"include/dsutrace/{name}.h" for name in "dsutrace timeline soft hooks tasks module".split()),
           *sorted(BUILD.glob("lib/dsutrace/firmware/include/dsu/*.h"))]
FLAGS = ("-Werror", "-D_GNU_SOURCE", '-DDSU_MODULE="any"',
         f"-I{BUILD}/include", f"-I{BUILD}/lib/dsutrace/firmware/include")
# Two underscores mark what is private, but the soft DSU's memory is an interface all the same.
PUBLIC = r"(?:(?:dsu|DSU|fw|FW|mppa|MPPA|ePAPI|EPAPI|PAPI)_(?!_)|dsu__soft_)\w+"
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
    for library in (*BUILD.glob("lib/libdsutrace*.so"), *BUILD.glob("lib/dsutrace/libdsutrace-*.so.*")):
        soname = re.search(r"SONAME +(\S+)", output("objdump", "-p", library))[1]
        yield from (f"symbol {soname} {name}" for name in output("nm", "-Dj", "--defined-only", library).split()
                    if "@" in name)


def options():
    for command in (*COMMANDS, "dsu-sim"):
        text = output(DSU_SIM, "--help") if command == "dsu-sim" else dsutrace(command, "--help").stdout
        for short, name in re.findall(r"^  (?:(-\w),|   ) (--[a-z][a-z-]*)", text, re.MULTILINE):
            yield from (f"option {command} {spelling}" for spelling in (short, name) if spelling)


def paths_in(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from paths_in(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(".fields"):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from paths_in(item, f"{path}.{key}")


def json_keys():
    capture, tasks = FORMATS / "v1.dsu", FORMATS / "v1-tasks.dsu"
    for *command, path in (("print", capture), ("info", capture), ("check", tasks), ("list", "-i", FORMATS / "v1.elf"),
                           *(("stats", f"--{table}", tasks) for table in ("spans", "counts", "tasks", "counters")),
                           ("profile", tasks), ("why", "--frames", tasks), ("why", "--firing=join,3", tasks),
                           ("diff", tasks, tasks)):
        text = dsutrace(*command, path, "--json", status=None).stdout
        name = " ".join(word for word in command if isinstance(word, str))
        yield from (f"key {name} {key}" for line in text.splitlines() for key in paths_in(json.loads(line)))


def surface():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return {*symbols(), *declarations(folder), *layouts(folder, HEADERS, "cc"), *options(), *json_keys()}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
