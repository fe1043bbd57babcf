# SPDX-License-Identifier: MIT
"""The mpi module, against what the programs say they sent, and against Open MPI's own count."""
import collections
import re
import subprocess

import pytest

from support import ROOT
from support.hpc_formats import Otf2, Paje
from support.mpi import messages_of, mpi_program, mpirun, recorded, table
from support.read import check, column, dsutrace, events, grouped

pytestmark = pytest.mark.lengthy


def ways_of(messages):
    return collections.Counter(tuple(send["fields"][key] for key in ("from", "to", "size")) for send, _ in messages)


def test_each_way_to_send_and_receive(build, host, work):
    job = work / "job"
    mpirun(host, (4, *recorded(job, mpi_program(build, "messages"), work)))
    items = events(job)
    messages = messages_of(items)
    ledger = [tuple(map(int, line.split())) for path in work.glob("sent?") for line in path.read_text().splitlines()]
    assert len(ledger) > 800 and ways_of(messages) == collections.Counter(ledger)
    for send, receive in messages:
        assert send["fields"] == receive["fields"]
        assert (send["source"][:6], receive["source"][:6]) == ("rank{from}/".format(**send["fields"]),
                                                               "rank{to}/".format(**send["fields"]))
    assert check(job)["messages"] == len(ledger)
    assert [e["fields"] for e in items if e["name"] == "mpi:MPI_Finalize__out"] == [
        {"result": 0, "sends": 0, "receives": 0, "collectives": 0}] * 4

    sizes = grouped([{"way": way[:2], "size": way[2]} for way in ledger], "way")
    assert [(row["from"], row["to"], row["messages"], row["bytes"], row["min_bytes"], row["max_bytes"], row["timed"])
            for row in table("messages", job)] == [
        (*way, len(sent), sum(sent), min(sent), max(sent), len(sent))
        for way in sorted(sizes) for sent in [[item["size"] for item in sizes[way]]]]

    # Both number the ranks as MPI does.
    for export in (Paje, Otf2):
        exported = export(work / "out", job)
        assert collections.Counter((int(m.sender[4]), int(m.receiver[4]), m.size)
                                   for m in exported.messages) == collections.Counter(ledger)
    assert set(re.findall(r'Receiver: (\d) \("rank(\d)/', exported.text)) == {(n, n) for n in "0123"}


def test_the_matrix_is_what_open_mpi_counts(build, host, work):
    mpirun(host, (3, *recorded(work / "job", mpi_program(build, "ring"), 20)), pml="ob1,monitoring",
           pml_monitoring_enable=2, pml_monitoring_enable_output=3, pml_monitoring_filename=work / "counted")
    counted = [tuple(map(int, found)) for path in sorted(work.glob("counted.*"))
               for found in re.findall(r"^E\t(\d)\t(\d)\t(\d+) bytes\t(\d+) msgs", path.read_text(), re.MULTILINE)]
    assert len(counted) == 3
    rows = table("messages", work / "job")
    assert [(row["from"], row["to"], row["bytes"], row["messages"]) for row in rows] == counted


def test_where_a_rank_s_time_goes(build, host, work):
    mpirun(host, (2, *recorded(work / "job", mpi_program(build, "ring"), 20)))
    items, rows = grouped(events(work / "job"), "source"), table("ranks", work / "job")
    assert [(row["rank"], row["calls"], row["sent"], row["sent_bytes"], row["received_bytes"]) for row in rows] == [
        (0, 63, 20, 160, 320), (1, 63, 20, 320, 160)]
    for row in rows:
        times = {name.removeprefix("mpi:MPI_"): [e["ts"] for e in alike]
                 for name, alike in grouped(items[row["source"]], "name").items()}

        def between(first, last=None):
            return sum(times[last or f"{first}__out"]) - sum(times[first if last else f"{first}__in"])

        assert row["sending_ns"] == between("Send")
        assert row["receiving_ns"] == between("Irecv__in", "Wait__out")
        assert row["waiting_ns"] == between("Send") + between("Wait")
        assert row["collective_ns"] == between("Barrier")
        assert row["mpi_ns"] == sum(map(between, ("Send", "Irecv", "Wait", "Barrier")))
        assert row["computing_ns"] == between("Init_thread__out", "Finalize__in") - row["mpi_ns"]
        assert row["overlapped_ns"] == between("Irecv__out", "Wait__in") - (0 if row["rank"] else between("Send"))
    assert re.search(r"^rank +calls .* overlapped\n +0 +63 .*\n +1 +63 ", dsutrace("stats", work / "job").stdout, re.M)


def test_collectives(build, host, work):
    mpirun(host, (3, *recorded(work / "job", mpi_program(build, "collectives"))))
    named = grouped(sorted(events(work / "job"), key=lambda e: e["source"]), "name")
    sizes = {"Bcast": [20] * 3, "Gather": [8] * 3, "Scatterv": [4, 8, 12], "Allgatherv": [4, 8, 12],
             "Alltoall": [24] * 3, "Reduce_scatter": [24] * 3, "Allreduce": [0] * 3, "Iallreduce": [8] * 3,
             "Neighbor_alltoall": [8] * 3}
    assert {name: column(named[f"mpi:MPI_{name}__in"], "size") for name in sizes} == sizes
    assert column(named["mpi:MPI_Bcast__in"], "root") == [2] * 3
    assert [column(named[f"mpi:MPI_{name}__in"], "meets") for name in ("Alltoall", "Allreduce")] == [[1] * 3, [0] * 3]
    assert column(named["mpi:MPI_Iallreduce__out"], "collectives") == [1] * 3
    assert column(named["mpi:MPI_Pcontrol__in"], "level") == [3] * 3
    assert sorted(collections.Counter(column(named["mpi:communicator"], "comm")).values()) == [3, 3]


@pytest.mark.parametrize("binding", ["INCLUDE", "MODULE", "F08"])
def test_fortran(host, work, binding):
    host.run("mpifort", f"-D{binding}", "-o", work / "exchange", ROOT / "tests/programs/mpi/exchange.F90")
    mpirun(host, (2, *recorded(work / "job", work / "exchange")))
    assert ways_of(messages_of(events(work / "job"))) == {(0, 1, 12): 1, (1, 0, 12): 1}
    assert [e["name"][8:-4] for e in events(work / "job/rank1") if e["name"].endswith("__in")] == [
        "Init", "Comm_dup", "Irecv", "Isend", "Waitall", "Allreduce", "Finalize"]


def test_ranks_that_are_not_traced_notice_nothing(build, host, work):
    ring = mpi_program(build, "ring"), 10
    mpirun(host, (1, *ring), (1, *recorded(work / "job", *ring)), (1, *ring))
    assert [(row["rank"], row["sent"], row["received"]) for row in table("ranks", work / "job")] == [(1, 10, 10)]
    assert [(row["to"], row["timed"], row["mean_ns"]) for row in table("messages", work / "job")] == [(2, 0, None)]


@pytest.mark.parametrize("way", ["command", "script", "python"])
def test_a_program_of_another_mpi_is_unharmed_and_the_cause_is_named(build, intercept, way):
    library = build.plain("mpi/other_mpi.c", "-DLIBRARY", "-shared", "-fPIC")
    program = build.plain("mpi/other_mpi.c", library, *(("-shared", "-fPIC") if way == "python" else ()))
    before = {"command": (), "script": ("sh", "-c", '"$0" && true'),
              "python": ("/usr/bin/python3", "-ISc", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).main()")}[way]
    run = intercept("-t mpi", *before, program, unchanged=True)
    assert run.out == "hello 1 2 3 4 5 6 -7 8 44000000 10000000000\n" and run.events == []
    assert run.untraced().startswith(f"it uses MPICH ({library.name}), but the mpi module is for Open MPI; ")


def test_an_mpi_that_python_loads(build, host, work):
    library = build.compile("mpicc", "ring", ROOT / "tests/programs/mpi/ring.c", "-shared", "-fPIC")
    script = f"import ctypes; ctypes.CDLL('{library}').main(2, (ctypes.c_char_p * 3)(b'', b'3'))"
    mpirun(host, (2, *recorded(work / "job", "/usr/bin/python3", "-ISc", script)))
    assert check(work / "job")["messages"] == 6


def test_the_module_is_left_out_without_mpi(work):
    absent = work / "lib/dsutrace/modules/libdsutrace-module-mpi.absent"
    done = subprocess.run(["make", "-C", ROOT, f"BUILD={work}", "MPI_PACKAGE=none", absent], capture_output=True,
                          text=True, check=True)
    assert "The module mpi is left out: it needs MPI, such as the package libopenmpi-dev." in done.stdout


def test_lock_contention(build, host, work):
    program = build.compile("cc", "contention", ROOT / "tests/programs/contention.c", "-pthread")
    wanted, quiet, shared = host.dsutrace("record", "-t", "pthread", "-o", work / "run", "--", program).out.split()
    rows = {row["name"]: row for row in table("locks", work / "run")}
    counts = {name: (row["kind"], row["acquisitions"], row["contended"], row["failed"]) for name, row in rows.items()}
    assert counts == {wanted: ("mutex", 6, 3, 3), quiet: ("mutex", 1, 0, 0), shared: ("rwlock", 4, 0, 0)}
    times = {name.removeprefix("pthread:pthread_"): [e["ts"] for e in alike]
             for name, alike in grouped(events(work / "run"), "name").items()}
    asked, got, released = times["mutex_lock__in"], times["mutex_lock__out"], times["mutex_unlock__in"]
    assert rows[wanted]["wait_ns"] == sum(got[1:6:2]) - sum(asked[1:6:2])
    assert rows[wanted]["held_ns"] == sum(released[:6]) - sum(got[:6])
    lent = times["cond_timedwait__out"][0] - times["cond_timedwait__in"][0]
    assert rows[quiet]["held_ns"] == released[6] - got[6] - lent
    summary = dsutrace("stats", work / "run").stdout
    assert wanted in summary and quiet not in summary


def test_the_locks_of_openmp_and_of_firmware(build, host, record, work):
    source = work / "critical.c"
    source.write_text('int n; int main(void) { _Pragma("omp parallel num_threads(3)") _Pragma("omp critical") n++; }')
    program = build.compile("cc", "critical", "-fopenmp", source)
    host.dsutrace("record", "-t", "openmp", "-o", work / "run", "--", program)
    assert [(row["kind"], row["acquisitions"]) for row in table("locks", work / "run")] == [("omp critical", 3)]
    firmware = build.snippet("""#include <dsutrace/hooks.h>
        static int lock;
        static void take(void *unused) {
            (void)unused;
            dsu_hook_lock_request(&lock);
            while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) {}
            dsu_hook_lock_acquired(&lock);
            fw_sleep_us(100);
            dsu_hook_lock_release(&lock);
            __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
        }
        int main(void) { fw_parallel(take, NULL); }""")
    rows = table("locks", record("-e", "os:*lock*", f"{firmware}@0-1"))
    assert sorted((row["source"], row["contended"]) for row in rows if row["acquisitions"] == 17) == [
        ("card0/node0", 16), ("card0/node1", 16)]
