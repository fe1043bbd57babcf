# SPDX-License-Identifier: MIT
"""Several images in one memory: a card with a cluster for each."""
import functools
import json
import subprocess

import pytest

from support import DSUTRACE, wait_until
from support.board import EXAMPLE, KIT, RAM_BYTES, TESTS, TOOLCHAINS
from support.read import (babeltrace_events, check, column, comparable, dsutrace, events, everything, grouped, info,
                          merged, refusal, wait_for_events)

pytestmark = pytest.mark.lengthy
ROUNDS, TICK_NS = 20, 100
SCRIPT = """SECTIONS { . = %#x; .text : { code_start = .; *(.text.start) *(.text*) code_end = .; *(.*rodata*) }
    .data : { *(.data* .sdata*) } .bss : { *(.bss* .sbss*) . = ALIGN(16) + 4096; stack_top = .; } }"""


@functools.cache
def image(build, place, provider, cores=2, divider=1, delay_ms=0):
    """It runs in that megabyte of the RAM."""
    script = build.folder / f"cluster{place}.ld"
    script.write_text(SCRIPT % (0x80000000 + (place << 20)))
    _, compiler, *target = TOOLCHAINS["gcc-rv32"].split()
    return build.compile(compiler, f"{provider}.elf", *target, "-ffreestanding", "-nostdlib", f"-I{KIT}/include",
                         f"-I{EXAMPLE}", f"-I{TESTS}", '-DDSU_PORT="cluster_port.h"', f"-T{script}",
                         "-Wl,--no-warn-rwx-segments", f"-DPROVIDER={provider}", f"-DCORES={cores}",
                         f"-DDIVIDER={divider}", f"-DDELAY_MS={delay_ms}", KIT / "dsu_soft.c", TESTS / "cluster.c")


@pytest.fixture
def boot(host, work):
    def start(*images, awaited=None):
        ram = work / "ram"
        with ram.open("wb") as file:
            file.truncate(RAM_BYTES)
        host.spawn("qemu-system-riscv32", "-M", "virt,memory-backend=ram", "-m", "16M", "-smp", len(images), "-bios",
                   "none", "-nodefaults", "-display", "none", "-object",
                   f"memory-backend-file,id=ram,size=16M,mem-path={ram},share=on",
                   *(word for n, elf in enumerate(images) for word in ("-device", f"loader,file={elf},cpu-num={n}")))
        wait_until(lambda: ram.read_bytes().count(b"DSUS\2") >= (awaited or len(images)), "the images")
        return ram

    return start


def elves(*images):
    return [word for elf in images for word in ("--elf", elf)]


def test_more_than_256_cores_with_their_own_images_and_rates_on_one_timeline(boot, build, work):
    shapes = [("ctl", 3, 1), ("dsp", 64, 2), ("npu", 64, 5), ("dma", 64, 1), ("aux", 64, 10)]
    images = [image(build, place, *shape) for place, shape in enumerate(shapes)]
    ram = boot(*images)
    dsutrace("record", "-d", ram, *elves(*reversed(images)), "-e", "*", "-o", work / "run")
    traced, summary = events(work / "run"), info(work / "run")
    assert {source: (*set(e["name"] for e in items), column(items, "core"))
            for source, items in grouped(traced, "source").items()} == {
        f"card0/node{node}/core{core}": (f"{provider}:tick", [core] * ROUNDS)
        for node, (provider, cores, _) in enumerate(reversed(shapes)) for core in range(cores)}
    # The harts share one true clock. An event's time is read after its field, and before the next one's.
    least = max(e["ts"] - (following["fields"]["time"] + 1) * TICK_NS for items in grouped(traced, "name").values()
                for ordered in [sorted(items, key=lambda e: e["fields"]["time"])]
                for e, following in zip(ordered, ordered[1:]) if e["fields"]["time"] < following["fields"]["time"])
    most = min(e["ts"] - e["fields"]["time"] * TICK_NS for e in traced)
    assert least - most <= 2 * summary["sync"]["bound_ns"] and check(work / "run")["ok"]
    assert sorted(comparable(babeltrace_events(merged(work / "ctf", work / "run"))), key=str) == \
        sorted(comparable(traced), key=str)

    dsutrace("enable", "-d", ram, "-c", "3", "*")
    listed = [tp for line in dsutrace("list", "--json", "-d", ram).stdout.split("\n\n") for tp in json.loads(line)]
    assert [tp["name"] for tp in listed if tp["enabled"]] == ["dsp:tick"] and len(listed) == len(shapes)


def test_an_image_that_starts_later_has_its_cluster(boot, build, host, work):
    images = image(build, 0, "ctl"), image(build, 9, "late", cores=4, delay_ms=300)
    ram = boot(*images, awaited=1)
    recorder = host.spawn(DSUTRACE, "record", "-d", ram, *elves(*images), "-e", "*", "-o", work / "run", "--",
                          "sh", "-c", f"until [ -e {work}/done ]; do sleep 0.05; done")
    wait_until(lambda: (work / "run/card0.dsu").exists(), "the recorder")
    wait_for_events(work / "run", 6 * ROUNDS)
    (work / "done").touch()
    recorder.wait()
    late = grouped(events(work / "run"), "name")["late:tick"]
    assert sorted(grouped(late, "source")) == [f"card0/node1/core{core}" for core in range(4)]
    assert len(late) == 4 * ROUNDS and info(work / "run")["sync"]["bound_ns"]


def test_no_image_is_left_out_in_silence(boot, build, work):
    first, second, stale = image(build, 0, "ctl"), image(build, 1, "dsp"), image(build, 1, "old")
    ram = boot(first, second)

    def said(name, *arguments):
        return dsutrace("record", *arguments, "--duration", "10ms", "-o", work / name).stderr

    assert f"{stale}: is not the image" in refusal("record", "-d", ram, *elves(first, stale), "-o", work / "stale")
    assert "is left out" in said("one", "-d", ram, *elves(first))
    assert f"{stale} did not run" in said("more", "-d", ram, *elves(first, second, stale))
    assert "left out" not in said("two", "-d", f"{ram}@0+1M", "-d", f"{ram}@1M+1M", *elves(first, second))
    assert len(info(work / "two")["cards"]) == 2


def test_a_stale_image_that_starts_late_fails_the_check(boot, build, host, work):
    first, late = image(build, 0, "ctl"), image(build, 9, "late", cores=4, delay_ms=300)
    ram = boot(first, late, awaited=1)
    done = dsutrace("record", "-d", ram, *elves(first, image(build, 9, "old")), "-o", work / "run", "--", "sh", "-c",
                    f"until [ $(grep -aoP 'DSUS\\x02' {ram} | wc -l) = 2 ]; do sleep 0.05; done", status=1)
    assert "is not the image" in done.stderr
    assert not (work / "run").exists() or not check(work / "run", status=1)["ok"]


def test_copies_of_one_image_at_one_address_are_clusters_of_their_own(boot, build, work):
    """Clusters with private memories run one file. Here, two dumps of a memory lie one after the other."""
    elf = image(build, 0, "dsp")
    ram = boot(elf)
    dsutrace("record", "-d", ram, *elves(elf), "-e", "*", "-o", work / "live")
    (work / "dump").write_bytes(ram.read_bytes()[:1 << 20] * 2)
    dsutrace("record", "-d", work / "dump", "--post-mortem", *elves(elf), "-o", work / "run")
    live = {source[-5:]: column(items, "time") for source, items in grouped(events(work / "live"), "source").items()}
    assert {source: column(items, "time") for source, items in grouped(events(work / "run"), "source").items()} == {
        f"card0/node{node}/{core}": times for node in range(2) for core, times in live.items()}
    assert [len(times) for times in live.values()] == [ROUNDS] * 2

    # Each has its own flags.
    dsutrace("enable", "-d", work / "dump", *elves(elf), "-c", "1", "*")
    memory = (work / "dump").read_bytes()
    symbols = subprocess.check_output(["riscv64-unknown-elf-nm", elf], text=True).splitlines()
    [at] = [int(line.split()[0], 16) - 0x80000000 + 3 for line in symbols if line.endswith(" dsu_flag.dsp.tick")]
    assert (memory[at], memory[at + (1 << 20)]) == (0, 0x80)


def test_a_trigger_on_the_second_image_dumps_and_one_that_is_off_is_named(boot, build, work):
    images = image(build, 0, "ctl"), image(build, 1, "dsp")
    flight = ("record", "-d", boot(*images), *elves(*images), "--flight", "1M", "--trigger", "dsp:tick")
    said = dsutrace(*flight, "-e", "*", "-o", work / "on").stderr
    assert "written: dsp:tick" in said and "no event matched" not in said
    assert "dsp:tick" in grouped(events(work / "on"), "name")
    said = dsutrace(*flight, "-e", "ctl:*", "--duration", "30ms", "-o", work / "off").stderr
    assert "no event matched --trigger" in said


def test_others_number_the_clusters_as_the_recorder_does(boot, build, host, work):
    images = image(build, 0, "ctl"), image(build, 1, "dsp")
    ram = boot(*images)
    dsutrace("record", "-d", ram, *elves(*images), "-o", work / "run", "--",
             DSUTRACE, "enable", "-c", "0", *elves(*reversed(images)), "*")
    [switch] = [e for e in everything(work / "run") if e["name"] == "dsu:switch"]
    assert (switch["source"], switch["fields"]["tracepoint"]) == ("card0/node0", "ctl:tick")
