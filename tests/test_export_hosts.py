# SPDX-License-Identifier: MIT
"""The exports keep the CPUs and the threads of several hosts apart."""
import json
import struct

from support.perfetto import Perfetto
from support.read import dsutrace

METADATA = """/* CTF 1.8 */ trace {{ major = 1; minor = 8; byte_order = le; }};
typealias integer {{ size = 32; }} := number;
env {{ domain = "kernel"; dsutrace_host = {host}; }};
clock {{ name = monotonic; uuid = "00000000-0000-4000-8000-000000000001"; freq = 1000000000; absolute = true; }};
stream {{
    packet.context := struct {{ number cpu_id; }};
    event.header := struct {{ integer {{ size = 32; map = clock.monotonic.value; }} timestamp; }};
}};
event {{ name = sched_switch; fields := struct {{ number prev_tid; number next_tid; }}; }};
"""


def merged_job(folder):
    """On each of two hosts, thread 7 runs on CPU 0 and thread 8 on CPU 1."""
    for host in range(2):
        trace = folder / f"rank{host}/kernel"
        trace.mkdir(parents=True)
        (trace / "metadata").write_text(METADATA.format(host=host))
        for cpu in range(2):
            (trace / f"cpu{cpu}").write_bytes(struct.pack("<7I", cpu, 10 + host, 0, 7 + cpu, 20 + host, 7 + cpu, 0))
    return folder


def test_perfetto_has_a_cpu_for_each_of_each_host(work):
    switches = {}
    for cpu, event in Perfetto(work / "out", merged_job(work / "job")).kernel:
        switches.setdefault(cpu, []).append((event.sched_switch.prev_pid, event.sched_switch.next_pid))
    assert switches == {cpu: [(0, tid), (tid, 0)] for cpu, tid in enumerate([7, 8, 2**24 + 7, 2**24 + 8])}


def test_chrome_names_each_cpu_after_its_rank(work):
    items = json.loads(dsutrace("export", "--format", "chrome", "-o", "-", merged_job(work / "job")).stdout)
    names = {item["args"]["name"] for item in items["traceEvents"] if item["name"] == "thread_name"}
    assert names >= {f"rank{host}/cpu{cpu}" for host in range(2) for cpu in range(2)}
