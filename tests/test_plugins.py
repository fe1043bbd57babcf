# SPDX-License-Identifier: MIT
"""dsutrace plugin: the template language, and finding modules."""
import re
import shutil
import struct

import pytest

from support import ROOT
from support.perfetto import Perfetto
from support.read import babeltrace_events, comparable, dsutrace, merged, refusal
from support.traced import SOURCES

pytestmark = pytest.mark.lengthy
TEMPLATE = SOURCES / "jobs.tpl"
FILE = "libdsutrace-module-jobs.so"


@pytest.fixture(scope="module")
def modules(shared):
    """In a folder whose name LD_PRELOAD cannot hold."""
    dsutrace("plugin", "-o", shared / "my modules", TEMPLATE)
    return shared / "my modules"


@pytest.fixture
def user(build):
    return build.plain("traced/jobs_user.c", build.plain("traced/jobs.c", "-shared", "-fPIC"))


def test_arguments_and_results_of_every_type(intercept, modules, user):
    run = intercept(f"-t '{modules / FILE}'", user, "types", unchanged=True)
    pointer = 0xfedcba9876543210
    assert (run.fields("job_echo__in"), run.fields("job_echo__out")) == ([{"pointer": pointer}], [{"result": pointer}])
    assert run.fields("job_scale__in") == [{"factor": 0.5, "value": 3, "extra": 0.25}]
    assert run.fields("job_scale__out") == [{"result": 1.75}]
    assert run.fields("job_grow__in") == [{"by": struct.pack("2h", 2, 3).hex(),
                                           "box": struct.pack("5d", 0, 0, 0, 0, 1).hex()}]
    assert run.fields("job_grow__out") == [{"result": struct.pack("5d", 0, 0, 0, 0, 7).hex()}]
    assert [call["label"] for call in run.fields("job_apply__in")] == ['a "label"', "(null)"]
    assert run.fields("job_apply__out") == [{"result": 5}, {"result": -4}]
    assert run.fields("job_choose__in") == [{"arg1": 200}]
    assert run.fields("job_sum__in") == [dict(zip("abcdefghij", range(1, 11)))]
    assert run.fields("job_next__out") == [{"result": run.fields("job_next__in")[0]["sizes"] + 8}]


def test_every_statement(intercept, work, modules, user):
    run = intercept(f"-t '{modules / FILE}'", user, "statements")
    assert run.outline() == ("temperature job_open( ) open( " + "queued bytes submitting( job_submit( ) ) square " * 2 +
                             "finishing queued bytes job_finish( ) ) job_close( )")
    assert [e["fields"]["value"] for e in run.events if "value" in e["fields"]] == [36.5, 5, 100, 12, 196, 7]
    assert not run.open_calls()
    curves = Perfetto(work / "trace", "--counter", "jobs:queued bytes.value", run.folder).counters
    assert [5, 12, 7] in curves.values()
    exported = babeltrace_events(merged(work / "ctf", run.folder))
    assert comparable(e for e in exported if not e["name"].startswith("dsu:")) == comparable(run.events)


@pytest.mark.parametrize("variable", ["DSU_MODULE_PATH", "EZTRACE_LIBRARY_PATH"])
def test_the_search_path_and_eztrace_s_list(intercept, monkeypatch, work, modules, user, variable):
    assert re.search("DSU_MODULE_PATH.*'jobs'", refusal("record", "-t", "jobs", "-o", work / "no", "--", user))
    monkeypatch.setenv(variable, f"{work}/absent::{modules}")
    assert "jobs        A queue of jobs, # and all\n" in dsutrace("plugin", "--list").stdout
    monkeypatch.setenv("EZTRACE_TRACE", "stdio jobs")
    assert {e["name"].split(":")[0] for e in intercept("", user, "types").events} == {"jobs", "stdio"}
    assert {e["name"].split(":")[0] for e in intercept("-t jobs,jobs", user, "types").events} == {"jobs"}


def test_a_wrong_module_is_named(work):
    assert re.search("'pthraed'.*pthread", refusal("record", "-t", "pthraed", "-o", work / "run", "--", "true"))
    shutil.copy("/bin/true", work / "true.so")
    assert "is no module" in refusal("record", "-t", work / "true.so", "-o", work / "run", "--", "true")


def test_a_library_linked_statically_is_pointed_out(intercept, build, modules):
    run = intercept(f"-t '{modules / FILE}'", build.plain("traced/jobs_user.c", SOURCES / "jobs.c"), "types")
    assert re.search(r"has its own job_\w+, .* -f traces those", run.err) and run.events == []


@pytest.mark.parametrize("change", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace("\n", " \t\n\n").rstrip(),
    lambda text: re.sub(r"(?m)^\t?(?!SAMPLING)[A-Z_]{2,}\b", lambda keyword: keyword[0].lower(), text),
], ids=["windows", "carriage returns", "blanks", "lower case"])
def test_templates_as_editors_save_them(work, change):
    def code(path):
        return re.sub(r"#line.*|dsu_variable_\d+|\s", "", dsutrace("plugin", "--source", path).stdout)

    (work / "saved.tpl").write_bytes(change(TEMPLATE.read_text()).encode())
    assert code(work / "saved.tpl") == code(TEMPLATE)


def module_of(body):
    return f"BEGIN_MODULE\nNAME m\n{body}\nEND_MODULE\n"


MISTAKES = [
    ("NAME m\n", 1, "begins with BEGIN_MODULE"),
    ("\nBEGIN_MODULE\nNAME m\nint f(void)\n", 2, "has no END_MODULE"),
    ("BEGIN_MODULE\nint f(void)\nEND_MODULE\n", 1, "has no NAME"),
    ("BEGIN_MODULE\nNAME my-module\n", 2, "C identifier"),
    (module_of("int f(void)") + "int g(void)\n", 5, "follows END_MODULE"),
    (module_of(""), 1, "has no prototype"),
    (module_of("DESC plain"), 3, 'DESC "text"'),
    (module_of('DESCRIPTION "text"'), 3, "no keyword"),
    (module_of("BEGIN_INCLUDE\nint f(void)"), 3, "no END_INCLUDE"),
    (module_of("int f(int a,\nint b"), 3, "never closed"),
    (module_of("int f(int a int b)"), 3, "comma missing"),
    (module_of("int f(void)\nint f(void)"), 4, "on line 3 already"),
    (module_of("static int f(void)"), 3, "record -f"),
    (module_of('int f(void)\nEVENT("e")'), 4, "BEGIN and END"),
    (module_of('int f(void)\nBEGIN\nEVENT("e")'), 4, "has no END"),
    (module_of('int f(void)\nBEGIN\nEVNET("e")\nEND'), 5, "is none of"),
    (module_of('int f(void)\nBEGIN\nSET_VAR("v")\nEND'), 5, '("name", expression)'),
    (module_of('int f(void)\nBEGIN\nCALL_FUNC\nRECORD_STATE("s")\nEND'), 6, "called twice"),
    (module_of("int f(" + "(\n" * 100000), 3, "at most 8192 bytes"),
    (module_of("\n".join(f"int f{n}(void)" for n in range(5000))), 4099, "at most 4096 prototypes"),
    (module_of("int f(void)\nBEGIN\n" + "POP_STATE\n" * 20000), 16389, "at most 16384 statements"),
]


@pytest.mark.parametrize("text, line, cause", MISTAKES, ids=[cause for _, _, cause in MISTAKES])
def test_a_mistake_is_reported_with_its_line(work, text, line, cause):
    (work / "bad.tpl").write_text(text)
    message = refusal("plugin", "-o", work, work / "bad.tpl")
    assert f"bad.tpl:{line}: " in message and cause in message


@pytest.mark.parametrize("body, line", [("\nint f(widget *w)", 4), ('int f(int n)\nBEGIN\nSET_VAR("v", m)\nEND', 5),
                                        ("BEGIN_INCLUDE\n\n#include <absent.h>\nEND_INCLUDE\nint f(void)", 5)])
def test_the_compiler_names_the_template_s_line(work, body, line):
    path = work / 'a "b"; $(c).tpl'
    path.write_text(module_of(body))
    complaint = dsutrace("plugin", "-o", work, path, status=1).stderr
    assert re.search(f"{re.escape(str(path))}:{line}:.*error", complaint) and not list(work.glob("*.so"))


def test_what_is_no_text_is_refused(work):
    (work / "wide.tpl").write_text(TEMPLATE.read_text(), encoding="utf-16")
    assert "save it as UTF-8" in refusal("plugin", work / "wide.tpl")
    (work / "huge.tpl").write_text("#" * (5 << 20))
    assert "at most 4 MiB" in refusal("plugin", work / "huge.tpl")


def test_the_manual_s_example(intercept, work):
    manual = (ROOT / "docs/plugins.md").read_text()
    (work / "zlib.tpl").write_text(re.search(r"```\n(BEGIN_MODULE.*?)```", manual, re.S)[1])
    dsutrace("plugin", "-o", work, work / "zlib.tpl")
    run = intercept(f"-t {work}/libdsutrace-module-zlib.so", "/usr/bin/python3", "-I", "-S", "-c",
                    "import zlib; print(zlib.crc32(b'hello'), zlib.crc32(b'you'))")
    assert [call["result"] for call in run.fields("crc32__out")] == [int(word) for word in run.out.split()]
    assert run.fields("bytes checked") == [{"value": 5}, {"value": 8}]
