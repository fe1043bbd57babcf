# SPDX-License-Identifier: MIT
"""The cuda module, with the real libcudart and CUPTI but no GPU, and with a stand-in for CUPTI that has records."""
import os
from pathlib import Path

import pytest

from support import ROOT
from support.perfetto import Perfetto
from support.read import dsutrace, refusal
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
def test_the_real_cupti_is_asked_and_the_program_goes_on(intercept, build, monkeypatch):
    run = intercept("-t cuda", build.plain("cuda/driver.c"))
    assert run.out == "1\n" and run.events == []
    assert Path("/dev/nvidiactl").exists() or "the GPU's own events are left out: CUPTI_ERROR_" in run.err
    monkeypatch.setenv("EZTRACE_CUDA_CUPTI_DISABLED", "1")
    assert intercept("-t cuda", build.plain("cuda/driver.c")).out == "-1\n"


@needs_cuda
def test_the_gpu_s_records_become_spans_at_their_own_times(intercept, build, work, monkeypatch):
    fake = build.plain("cuda/fake_cupti.c", *includes(), "-shared", "-fPIC")
    for real in folder_of("libcupti.so").glob("libcupti.so*"):
        (work / real.name).symlink_to(fake)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(work))
    # Then a tick is a nanosecond.
    monkeypatch.setenv("DSU_NO_TSC", "1")
    run = intercept("-t cuda", build.plain("cuda/driver.c"))
    assert run.outline() == "copy( ) kernel( fill( ) ) kernel( ) kernel( )" and not run.open_calls()
    assert [round(e["rel_ns"] / 10000) for e in run.events] == list(range(10))
    assert [(k["name"], k["device"], k["stream"], k["grid_x"], k["block_z"]) for k in run.fields("kernel__in")] == [
        (name, 1, 7, 32, 2) for name in ("void scale<float>(float*)", "late", "last")]
    assert run.fields("copy__in") == [{"direction": "host to device", "device": 1, "stream": 7, "size": 4096}]
    assert run.fields("fill__in") == [{"device": 1, "stream": 8, "size": 512}]
    assert run.lost == 2 * (3 + 1) and len(Perfetto(work / "trace", run.folder).slices) == 5
