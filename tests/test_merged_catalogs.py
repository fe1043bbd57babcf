# SPDX-License-Identifier: MIT
"""A merged trace keeps what CTF has no place for: each image's symbols, and its tasks' dependencies."""
import json

from support.read import babeltrace_events, check, dsutrace, everything, faults, merged

SPIN = """__attribute__((noinline)) void {name}(void) {{ for (int n = 0; n < 200000; n++) __asm__ volatile(""); }}
int main(void) {{ {name}(); }}"""
OUT_OF_ORDER = """#include <dsutrace/tasks.h>
DSU_DECLARE_TASK(first)
DSU_DECLARE_TASK(second)
DSU_DECLARE_DEPENDENCY(first, second, 0)
int main(void) {
    dsu_hook_task_begin(second, 0, 0); dsu_hook_task_end(second);
    dsu_hook_task_begin(first, 0, 0); dsu_hook_task_end(first);
}"""


def functions(path):
    return {row["name"]: row["ns"] for row in json.loads(dsutrace("profile", "--json", path).stdout)["functions"]}


def test_each_sample_is_named_by_the_image_that_was_loaded_then(build, record, work):
    early, late = (build.snippet(SPIN.format(name=name)) for name in ("early", "late"))
    recording = record("--profile=5us", "--", build.program("drive"), "spawn", early, 0, "wait", 0,
                       "spawn", late, 0, "wait", 0)
    expected, once = functions(recording), merged(work / "once", recording)
    assert expected["early"] > 1e6 and expected["late"] > 1e6
    assert functions(once) == expected
    assert functions(merged(work / "copied", once)) == expected
    assert functions(merged(work / "rewritten", "--source", "card0", once)) == expected
    assert len(babeltrace_events(once)) == len(everything(recording))


def test_a_broken_dependency_still_fails_and_so_does_a_damaged_catalogue(build, record, work):
    trace = merged(work / "merged", record("-e", "task:*", build.snippet(OUT_OF_ORDER)))
    assert faults(check(trace, status=1)) == {"dependency"}
    kept = trace / "card0/.catalogs"
    for size in (kept.stat().st_size // 2, 0):
        kept.write_bytes(kept.read_bytes()[:size])
        assert faults(check(trace, status=1)) == {"damage"}
    kept.unlink()
    assert faults(check(trace, status=1)) == {"damage"}
