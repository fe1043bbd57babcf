# SPDX-License-Identifier: MIT
"""The modules that come with dsutrace."""
import errno
import re

import pytest

from support.traced import MODULES, exports, module_file, prototypes_agree, wrapped_in_vain

pytestmark = pytest.mark.lengthy


@pytest.fixture
def libc(build):
    return build.plain("traced/libc.c")


@pytest.fixture
def openmp(build, monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    monkeypatch.setenv("OMP_SCHEDULE", "dynamic,11")
    monkeypatch.setenv("OMP_MAX_ACTIVE_LEVELS", "2")
    return build.plain("traced/openmp.c", "-fopenmp")


@pytest.mark.parametrize("module, headers", [
    ("pthread", []), ("posixio", ["fcntl.h", "unistd.h", "sys/file.h", "sys/mman.h", "sys/sendfile.h"]), ("stdio", []),
    ("memory", ["malloc.h", "sys/mman.h"]), ("socket", [])])
def test_prototypes_are_those_of_the_headers(host, module, headers):
    assert prototypes_agree(host, MODULES / f"{module}.tpl", headers) > 10


@pytest.mark.parametrize("module", ["pthread", "posixio", "stdio", "memory", "openmp", "socket"])
def test_the_library_has_all_that_is_wrapped(host, module):
    library = host.run("cc", f"-print-file-name={'libgomp.so.1' if module == 'openmp' else 'libc.so.6'}").out.strip()
    assert wrapped_in_vain(host, module, library) == set()


@pytest.mark.parametrize("module", ["pthread", "posixio", "stdio", "memory", "socket"])
def test_no_variant_of_a_wrapped_function_is_missed(host, module):
    """The C library's headers turn a call into one of these, by the program's flags."""
    def plain(name):
        return re.sub(r"^__(isoc\d\d_)?|64|_unlocked|_chk$|_2$", "", name)

    library = host.run("cc", "-print-file-name=libc.so.6").out.strip()
    variants = {name for name in exports(host, library) if re.search(r"^__isoc|_chk$|_2$|^[a-z].*(64|_unlocked)", name)}
    ours = exports(host, module_file(module))
    assert {name for name in variants - ours if plain(name) in ours} == set()


def test_pthread(intercept, libc):
    run = intercept("-t pthread", libc, "locks")
    total, mutex = run.out.split()
    assert total == "3000" and not run.open_calls()
    assert run.calls == {"pthread_create": 3, "pthread_join": 3, "pthread_barrier_wait": 3, "pthread_mutex_lock": 3001,
                         "pthread_mutex_unlock": 3000, "pthread_mutex_trylock": 1}
    assert run.fields("pthread_mutex_lock__in") == [{"mutex": int(mutex, 16)}] * 3001
    assert run.fields("pthread_mutex_trylock__out") == [{"result": errno.EBUSY}]
    assert len(run.threads("pthread_mutex_unlock__in")) == 3


def test_a_thread_is_cancelled_within_a_wrapper(intercept, libc):
    run = intercept("-t pthread", libc, "cancellation", unchanged=True)
    assert run.out == "cleaned\n" and run.open_calls() == ["pthread_cond_wait"]


def test_posixio(intercept, work, libc):
    path = work / 'a "<file>"\n'
    run = intercept("-t posixio", libc, "descriptors", path)
    assert run.outline() == "open( ) write( ) pread( ) close( ) read( ) open( )"
    assert [call["path"] for call in run.fields("open__in")] == [str(path), "(unreadable)"]
    assert [e["fields"]["result"] for e in run.events[1::2]] == [int(run.out), 5, 4, 0, -1, -1]
    assert [e["fields"]["error"] for e in run.events[1::2]] == [0, 0, 0, 0, errno.EBADF, errno.EFAULT]


def test_variable_arguments_at_the_top_of_a_coroutine_s_stack(intercept, work, libc):
    assert intercept("-t posixio", libc, "coroutine", work / "file").outline() == "open( )"
    assert (work / "file").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("flags", [(), ("-D_FORTIFY_SOURCE=2", "-Wno-unused-result")])
def test_stdio(intercept, build, work, flags):
    run = intercept("-t stdio", build.plain("traced/libc.c", *flags), "streams", work / "file", unchanged=True)
    assert run.out == "two 1\n1 two 3.0 4\n" and run.outline() == (
        "fopen( ) fprintf( ) rewind( ) fgets( ) fputs( ) rewind( ) fscanf( ) dprintf( ) fclose( )")
    stream = run.fields("fopen__out")[0]["result"]
    assert run.fields("fprintf__in") == [{"stream": stream, "format": "%d %s %.1f %Lg\n"}]
    assert run.fields("fprintf__out") == [{"result": 12}]


def test_memory(intercept, libc):
    run = intercept("-t memory", libc, "memory")
    first, second, aligned, mapped = (int(word, 16) for word in run.out.split())
    assert (run.fields("malloc__in")[0], run.fields("malloc__out")[0]) == ({"size": 1001}, {"result": first})
    assert run.fields("realloc__in") == [{"address": first, "size": 100002}]
    assert run.fields("posix_memalign__out") == [{"result": 0, "address": aligned}]
    assert run.fields("mmap__out") == [{"result": mapped}]
    assert run.fields("free__in") == [{"address": second}, {"address": aligned}]


def test_openmp_regions(intercept, openmp):
    run = intercept("-t openmp -f '*._omp_fn.*'", openmp, "regions", unchanged=True)
    assert run.out == "11133\n" and not run.open_calls()
    assert [run.calls[name] for name in ("region", "critical", "GOMP_barrier", "GOMP_single_start")] == [6, 6, 6, 3]
    assert sorted(call["region"] for call in run.fields("region__in")) == [1, 1, 1, 2, 2, 2]
    assert len(run.threads("region__in")) == 3 == run.calls["regions._omp_fn.0"]
    assert sorted(call["result"] for call in run.fields("GOMP_sections_next__out")) == [0, 0, 0, 1, 2]


def test_openmp_loops(intercept, host, openmp):
    run = intercept("-t openmp", openmp, "loops", unchanged=True)
    assert sum(chunk["end"] - chunk["start"] for chunk in run.fields("chunk__in")) == 16 * 3 * 100
    assert not run.open_calls()
    called = set(re.findall(r"GOMP_(?:parallel_)?loop_\w+", host.run("nm", "-Du", openmp).out))
    assert len(called) > 40 and called <= set(run.calls)


def test_openmp_loops_within_loops(intercept, openmp):
    run = intercept("-t openmp", openmp, "nested", unchanged=True)
    assert (run.calls["region"], run.calls["chunk"], run.open_calls()) == (3 + 4 * 3, 4 + 4 * 5, [])


def test_openmp_tasks(intercept, openmp):
    run = intercept("-t openmp", openmp, "tasks", unchanged=True)
    assert run.out == "5005 12345 15\n" and not run.open_calls()
    assert [run.calls[name] for name in ("GOMP_task", "GOMP_taskwait", "task")] == [176 + 5, 88, 176 + 5 + 4]
    made = run.fields("GOMP_task__in") + 4 * run.fields("GOMP_taskloop__in")
    assert sorted(call["function"] for call in run.fields("task__in")) == sorted(call["function"] for call in made)


def test_openmp_in_a_library_that_python_opens(intercept, build, openmp):
    library = build.plain("traced/openmp.c", "-fopenmp", "-shared", "-fPIC")
    script = f"import ctypes; ctypes.CDLL('{library}').main(2, (ctypes.c_char_p * 2)(b'', b'regions'))"
    assert intercept("-t openmp", "/usr/bin/python3", "-I", "-S", "-c", script, unchanged=True).calls["region"] == 6


def test_openmp_of_clang_is_said_to_be_untraced(intercept, build):
    program = build.plain("traced/other_openmp.c", "-fopenmp", compiler="clang")
    run = intercept("-t openmp", program, unchanged=True)
    assert run.out == "2\n" and "the OpenMP of LLVM" in run.untraced()


def test_openmp_with_more_task_constructs_than_runners(intercept, build, work):
    tasks = "#pragma omp task\nprintf(\"%d\", __LINE__);\n" * 513
    (work / "tasks.c").write_text(f"#include <stdio.h>\nint main(void) {{\n{tasks}}}\n")
    run = intercept("-t openmp", build.compile("cc", "tasks", work / "tasks.c", "-fopenmp", "-O0"), unchanged=True)
    assert (run.calls["GOMP_task"], run.calls["task"], run.lost) == (513, 512, 2)
    assert "more task constructs" in run.untraced()
