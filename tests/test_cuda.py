# SPDX-License-Identifier: MIT
"""The cuda module, with the real libcudart and CUPTI but no GPU, and with a stand-in for CUPTI that has records."""
import os
import re
from pathlib import Path

import pytest

from support import ROOT
from support.perfetto import Perfetto
from support.read import check, dsutrace, refusal
from support.traced import MODULES, prototypes_agree, wrapped_in_vain

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
needs_cuda = pytest.mark.skipif(not TOOLKIT.exists(), reason=f"there is no CUDA toolkit in {TOOLKIT}")


def folder_of(name):
    return next(TOOLKIT.rglob(name)).parent


def includes():
    return tuple(f"-idirafter{folder_of(header)}" for header in ("cuda_runtime_api.h", "cupti.h"))


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("CUDA_INJECTION64_PATH", raising=False)


def test_without_cuda_it_is_left_out_and_listed_so(host, work, monkeypatch):
    marker = work / "build/lib/dsutrace/modules/libdsutrace-module-cuda.absent"
    made = host.run("env", "-u", "MAKEFLAGS", "make", "-C", ROOT, f"BUILD={work}/build", f"CUDA_HOME={work}", marker)
    assert "The module cuda is left out: it needs CUDA" in made.out
    monkeypatch.setenv("DSU_MODULE_PATH", str(marker.parent))
    assert "cuda        (left out of this build) it needs CUDA" in dsutrace("plugin", "--list").stdout
    assert "set CUDA_HOME" in refusal("record", "-t", "cuda", "-o", work / "run", "--", "true")


@pytest.fixture
def install_driver(build, work, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(work))
    return lambda *flags: (work / "libcuda.so.1").symlink_to(
        build.plain("cuda/fake_driver.c", *includes(), "-shared", "-fPIC", *flags))


@needs_cuda
def test_prototypes_are_those_of_the_header(host):
    assert prototypes_agree(host, MODULES / "cuda.tpl", [], *includes()) > 30
    assert wrapped_in_vain(host, "cuda", folder_of("libcudart.so") / "libcudart.so") == {"InitializeInjection"}


@needs_cuda
def test_runtime_calls(intercept, build):
    libraries = folder_of("libcudart.so")
    client = build.plain("cuda/client.c", *includes(), f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lcudart")
    run = intercept("-t cuda", client, unchanged=True)
    assert [f"{e['name'][5:-5]} {e['fields']['result']}" for e in run.events[1::2]] == run.out.splitlines()
    launch, = run.fields("cudaLaunchKernel__in")
    assert list(launch.values())[1:] == [1, 2, 3, 4, 5, 6, 7, 0]
    assert run.fields("cudaMalloc__in") == [{"size": 4096}] and run.fields("cudaMemcpy__in")[0]["size"] == 64


@needs_cuda
def test_a_static_runtime_is_patched_instead(intercept, build):
    client = build.plain("cuda/client.c", *includes(), folder_of("libcudart_static.a") / "libcudart_static.a")
    run = intercept("-t cuda -f 'cuda[A-Z]*'", client, unchanged=True)
    assert "-f traces those" in run.err
    assert list(run.calls) == [line.split()[0] for line in run.out.splitlines()]


@needs_cuda
def test_the_real_cupti_is_asked_and_the_program_goes_on(intercept, build, install_driver):
    header = (folder_of("cupti_version.h") / "cupti_version.h").read_text()
    if int(re.search(r"define CUPTI_API_VERSION (\d+)", header)[1]) >= 130200:
        pytest.skip("without a real driver, CUPTI 13.2 overflows the stack in any call")
    install_driver()
    run = intercept("-t cuda", build.plain("cuda/driver.c"))
    assert run.out == "1\n" and run.events == [] and "own events are left out: CUPTI_ERROR_" in run.untraced()


@needs_cuda
def test_cupti_is_left_alone_if_the_driver_is_too_old_or_the_user_says_so(intercept, build, install_driver,
                                                                          monkeypatch):
    install_driver("-DVERSION=10020")
    run = intercept("-t cuda", build.plain("cuda/driver.c"))
    assert run.out == "1\n" and "the driver is older" in run.untraced()
    monkeypatch.setenv("EZTRACE_CUDA_CUPTI_DISABLED", "1")
    run = intercept("-t cuda", build.plain("cuda/driver.c"))
    assert run.out == "-1\n" and run.everything == []


@pytest.fixture
def gpu(intercept, build, work, install_driver):
    """Records the stand-in's work, with the fault of that name."""
    fake = build.plain("cuda/fake_cupti.c", *includes(), "-shared", "-fPIC")
    for real in folder_of("libcupti.so").glob("libcupti.so*"):
        (work / real.name).symlink_to(fake)
    install_driver()
    return lambda fault, **how: intercept("-t cuda,posixio", build.plain("cuda/driver.c"), fake, fault, **how)


@needs_cuda
@pytest.mark.parametrize("clock", ["cycles", "nanoseconds"])
def test_the_gpu_s_records_become_spans_at_their_own_times(gpu, work, monkeypatch, clock):
    if clock == "nanoseconds":
        monkeypatch.setenv("DSU_NO_TSC", "1")
    run = gpu("none")
    assert run.outline() == "fsync( ) copy( ) kernel( fill( ) ) kernel( ) kernel( ) copy( ) fsync( )"
    times = [e["rel_ns"] for e in run.events[2:-2]]
    assert [(time - times[0]) / 1e6 for time in times] == pytest.approx(range(12), abs=0.02)
    assert [(k["name"], k["device"], k["stream"], k["grid_x"], k["block_z"]) for k in run.fields("kernel__in")] == [
        (name, 1, 7, 32, 2) for name in ("void scale<float>(float*)", "late", "last")]
    assert run.fields("copy__in") == [{"direction": "host to device", "device": 1, "stream": 7, "size": 4096},
                                      {"direction": "peer to peer", "device": 1, "stream": 8, "size": 64}]
    assert run.fields("fill__in") == [{"device": 1, "stream": 8, "size": 512}]
    assert not run.open_calls() and run.lost == 0 and check(run.folder)["spans"] == 8
    assert len(Perfetto(work / "trace", run.folder).slices) == 8


@needs_cuda
def test_records_that_are_dropped_or_have_no_times_are_counted(gpu):
    assert gpu("dropped").lost == 2 * (3 + 1)


@needs_cuda
def test_an_incomplete_record_hides_an_unknown_number(gpu):
    run = gpu("incomplete")
    assert (run.calls["kernel"], run.lost) == (3, 2) and "incomplete record" in run.untraced()


@needs_cuda
@pytest.mark.parametrize("end, status", [("_exit", 0), ("kill", 128 + 9)])
def test_records_that_cupti_still_holds_are_missed(gpu, end, status):
    run = gpu(end, status=status)
    assert run.calls == {"fsync": 2} and "CUPTI" in run.untraced()


@needs_cuda
def test_another_profiler_keeps_the_driver_s_call(intercept, install_driver, monkeypatch):
    install_driver()
    monkeypatch.setenv("CUDA_INJECTION64_PATH", "libc.so.6")
    assert intercept("-t cuda", "true").everything == []
    run = intercept("-t cuda", "/usr/bin/python3", "-ISc", "import ctypes; ctypes.CDLL('libcuda.so.1')")
    assert "CUDA_INJECTION64_PATH" in run.untraced()
