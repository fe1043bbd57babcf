# SPDX-License-Identifier: MIT
"""A recording of many ranks: its folders, its cards, and the clocks of its hosts."""
import shutil
import struct

import pytest

from support import DSUTRACE, wait_until
from support.build import OFFLOAD
from support.capture import (BOOT_ID_AT, EPOCH_OFFSET_AT, HEADER, SAMPLE, epoch_offset, read_chunks, retimed,
                             write_chunks)
from support.hpc_formats import Paje
from support.mpi import elsewhere, messages_of, mpi_program, mpirun, recorded, table
from support.read import babeltrace_events, check, events, everything, grouped, info, merged
from support.viewer import Browser, Viewer

pytestmark = pytest.mark.lengthy
OFFSETS_S = (700, 0, 86400, 5)
SLURM = ("env", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0")


def assert_causal(items, count):
    messages = messages_of(items)
    assert len(messages) == count and all(send["ts"] < receive["ts"] for send, receive in messages)


def move_to_another_host(folder, drift_ppm, wall_error_s):
    """Its clock is faster by that much, and its wall clock is wrong."""
    for path in folder.glob("*.dsu"):
        chunks = read_chunks(path)
        for chunk in chunks:
            payload = bytearray(chunk.payload)
            if chunk.kind == HEADER:
                payload[BOOT_ID_AT:BOOT_ID_AT + 16] = folder.name.encode().ljust(16)
                struct.pack_into("<q", payload, EPOCH_OFFSET_AT, epoch_offset(path) + wall_error_s * 10**9)
            elif chunk.kind == SAMPLE:
                payload = retimed(payload, lambda ns: ns + ns * drift_ppm // 10**6)
            chunk.payload = bytes(payload)
        write_chunks(path, chunks)


def assert_within_bounds(job, truth):
    """`truth` has the times of each process's events, to within the bound that comes with them."""
    aligned, facts = grouped(events(job), "source"), info(job)
    assert facts["sync"]["common_clock"] and facts["sync"]["bound_ns"] < 10**9 and aligned.keys() == truth.keys()
    for process in facts["processes"]:
        times, bound = truth[process["name"]]
        assert max(abs(e["ts"] - ts) for e, ts in zip(aligned[process["name"]], times, strict=True)) <= \
            process["bound_ns"] + bound


@pytest.mark.parametrize("mode", ["plain", "threads", "crash"])
def test_no_message_arrives_before_it_was_sent(build, host, work, mode):
    job, laps = work / "job", 40
    # A shell hides the crash from mpirun, which would kill the other recorders.
    command = recorded(job, "sh", "-c", '"$@" || true', "-", mpi_program(build, "ring"), laps, mode)
    mpirun(host, *((1, *elsewhere(seconds), *command) for seconds in OFFSETS_S), orte_allowed_exit_without_sync=1)
    assert_causal(events(job), 4 * laps * (3 if mode == "threads" else 1))
    assert check(job)["ok"]

    # Read alone, a rank has the times of its own clock, whose distance from the others' we know.
    truth, origin = {}, epoch_offset(next(job.glob("rank0/*ring*.dsu"))) + OFFSETS_S[0] * 10**9
    for rank, seconds in enumerate(OFFSETS_S):
        path, = job.glob(f"rank{rank}/*ring*.dsu")
        shift = origin - epoch_offset(path) - seconds * 10**9
        truth[f"rank{rank}/{path.stem}"] = [e["ts"] + shift for e in events(path)], info(path)["sync"]["bound_ns"]
    for unwanted in [*job.glob("*/dash-*.dsu"), *job.glob("*/dsutrace.manifest")]:
        unwanted.unlink()
    assert_within_bounds(job, truth)


def test_clocks_that_drift_and_wall_clocks_that_are_wrong(build, host, work):
    job = work / "job"
    mpirun(host, (4, *recorded(job, mpi_program(build, "ring"), 200)))
    bound = info(job)["sync"]["bound_ns"]
    truth = {source: ([e["ts"] for e in own], bound) for source, own in grouped(events(job), "source").items()}
    for rank, (drift_ppm, wall_error_s) in enumerate([(200, -3600), (-90, 2), (30, 86400)], 1):
        move_to_another_host(job / f"rank{rank}", drift_ppm, wall_error_s)
    assert_within_bounds(job, truth)
    items = events(job)
    assert_causal(items, 800)
    assert [process["host"] for process in info(job)["processes"]] == [0, 1, 2, 3]

    begin, end = items[1000]["rel_ns"], items[2000]["rel_ns"]
    window = events("--begin", f"{begin}ns", "--end", f"{end}ns", job)
    assert window == [e for e in items if begin <= e["rel_ns"] <= end]
    assert events(*sorted(job.iterdir())) == items
    copy = merged(work / "merged", job)
    assert sorted(e["ts"] for e in babeltrace_events(copy)) == [e["ts"] for e in everything(job)]
    assert info(copy)["sync"] == info(job)["sync"] and table("ranks", copy) == table("ranks", job)


def test_hosts_may_have_the_same_thread_ids(build, host, work):
    """Here each process is there twice, and the copy's host sends no messages."""
    job = work / "job"
    host.run(*SLURM, "SLURM_PROCID=0", DSUTRACE, "record", "-t", "posixio", "-o", job, "--", "cat", __file__)
    alone = table("spans", job)
    move_to_another_host(shutil.copytree(job / "rank0", job / "rank1"), 0, 0)
    assert [row for row in table("spans", job) if row["source"].startswith("rank0/")] == [
        row for row in alone if row["source"] != "all"]
    assert len({span.track for span in Paje(work / "out", job).spans}) == 2
    assert "record -t mpi" in check(job, status=1)["findings"][0]["text"]


@pytest.mark.lengthy
def test_cards_and_lttng_follow_their_host(build, host, work):
    """The ranks are on two hosts, each with a simulator. The second also has an LTTng session."""
    job, ring = work / "job", mpi_program(build, "ring")
    firmware = ("--sim", build.firmware("counter", COUNT=3))
    mpirun(host, (1, *elsewhere(1000), *recorded(job, ring, 20, options=firmware)),
           (1, "env", "OMPI_COMM_WORLD_LOCAL_RANK=0",
            *recorded(job, "sh", "-c", '"$0" 20 && exec "$@"', ring, *OFFLOAD,
                      options=("--sim", "-e", "fw_queue:*", "-u", "dsu_queue:*"))))
    items, alone = events(job), events(job / "rank1")
    assert {e["source"][:10] for e in items} >= {"rank0/card", "rank1/card", "rank1/user"}
    # All of a host's events move together.
    assert [e["name"] for e in items if e["source"].startswith("rank1/")] == [e["name"] for e in alone]
    bounds = {card["name"]: card["bound_ns"] for card in info(job)["cards"]}
    assert bounds["rank1/card0"] > info(job / "rank1")["cards"][0]["bound_ns"]
    copy = merged(work / "merged", job)
    assert sorted((e["ts"], e["source"]) for e in events(copy)) == sorted((e["ts"], e["source"]) for e in items)
    assert check(job)["messages"] == check(copy)["messages"] == 40 + 9 + 8
    # A trace in several folders, as snapshots are, is mapped whole. The first has no stream.
    trace, = (metadata.parent for metadata in (job / "rank1").rglob("metadata"))
    (trace.parent / "0").mkdir()
    shutil.copy(trace / "metadata", trace.parent / "0")
    assert len(events(merged(work / "snapshots", job))) == len(items)


def test_one_rank_of_a_host_records_its_card(host, simulator, work):
    job, card = work / "job", simulator()
    ranks = [host.spawn(*SLURM, f"SLURM_PROCID={4 + local}", f"SLURM_LOCALID={local}", DSUTRACE, "record",
                        "-d", card.device, "-t", "posixio", "-o", job, "--", "printenv", "DSU_DEVICE")
             for local in range(3)]
    assert [rank.wait().out for rank in ranks] == [f"{card.device}\n"] * 3
    assert "dsutrace: rank5: 1 process" in ranks[1].err
    assert [path.relative_to(job).as_posix() for path in job.glob("*/card*")] == ["rank4/card0.dsu"]
    assert [process["name"][:14] for process in info(job)["processes"]] == [f"rank{n}/printenv" for n in (4, 5, 6)]

    again = (DSUTRACE, "record", "-t", "posixio", "-o")
    assert f"{job}/rank5" in host.run(*SLURM, "SLURM_PROCID=5", *again, job, "--", "true", status=1).err
    assert f"{work}:" in host.run(*SLURM, "SLURM_PROCID=5", *again, work, "--", "true", status=1).err
    assert "SLURM_PROCID: 'x' is no rank" in host.run(*SLURM, "SLURM_PROCID=x", *again, job, "--", "true", status=1).err
    # A batch script has a rank too, but is no step.
    host.run("env", "SLURM_PROCID=0", *again, work / "batch", "--", "true")
    assert not (work / "batch/rank0").exists()


def test_the_first_rank_of_a_host_records_from_before_the_others_until_after_them(host, work):
    """The second rank starts first, and its program runs both at once and after the first has ended."""
    job, options = work / "job", ("--sim", "-u", "dsu_queue:*")
    host.dsutrace("record", *options, "-o", work / "once", "--", *OFFLOAD)
    script = f'"$@"; touch {work}/ran; until [ -e {work}/ended ]; do sleep .02; done; sleep .3; "$@"'
    second = host.spawn(*SLURM, "SLURM_PROCID=1", "SLURM_LOCALID=1", DSUTRACE, "record", *options, "-o", job, "--",
                        "sh", "-c", script, "-", *OFFLOAD)
    wait_until((job / "rank1/card0.dsu").exists, "the second rank")
    host.run(*SLURM, "SLURM_PROCID=0", DSUTRACE, "record", *options, "-o", job, "--", "sh", "-c",
             f"until [ -e {work}/ran ]; do sleep .02; done; touch {work}/ended")
    second.wait()
    assert len(events("-e", "dsu_queue:*", job)) == 2 * len(events("-e", "dsu_queue:*", work / "once")) > 0


@pytest.mark.slow
def test_the_viewer_draws_messages_and_the_matrix(build, host, work):
    command = recorded(work / "job", mpi_program(build, "ring"), 4)
    mpirun(host, (2, *command), (1, *elsewhere(1000), *command))
    viewer, browser = Viewer(host, work, work / "job"), Browser()
    try:
        assert viewer.ask("statistics", start=0)["messages"] == table("messages", work / "job")
        rows = viewer.ask("trace")["rows"]
        threads = sorted((row for row in rows if row["kind"] == "thread"), key=lambda row: row["rank"])
        assert [row["name"][:6] for row in threads] == ["rank0/", "rank1/", "rank2/"]
        assert all("arrows" in {lane["kind"] for lane in row["lanes"]} for row in threads)
        browser.open(viewer.url).click("#tab-ranks")
        assert browser.table("#matrix") == [["", "32 B", ""], ["", "", "64 B"], ["96 B", "", ""]]
        assert [row[:5] for row in browser.table("#rank-table")] == [
            [str(rank), "15", "4", f"{32 * (rank + 1)} B", "4"] for rank in range(3)]
        assert browser.click("#by-messages").table("#matrix") == [["", "4", ""], ["", "", "4"], ["4", "", ""]]
        assert browser.errors() == []
    finally:
        browser.close()
