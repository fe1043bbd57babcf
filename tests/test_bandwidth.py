# SPDX-License-Identifier: MIT
"""dsutrace bandwidth, and the flat card's arbiter following its table."""
import errno
import json
import random
import re

import pytest

from support import DSU_SIM
from support.flat import FLAT, header_of, mistake_in, saved, spans, ways_to_save
from support.read import dsutrace, events, grouped, refusal

HZ, SLOTS, MEMORY_RATE, LINE_BYTES = 400e6, 4096, 6400e6, 64
PLAN = """cores: 4 GB/s
channels:
  - name: camera
    need: 200 MB/s
  - {name: downlink, need: 801 Mbit/s}
"""


def plan_of(needs):
    return "channels:\n" + "".join(f"- {{name: c{i}, need: {need} B/s}}\n" for i, need in enumerate(needs))


def needs_of_all_channels(seed):
    """Together they take 90% of the memory."""
    rng = random.Random(seed)
    weights = [rng.uniform(1, 6) ** 2 for _ in range(23)]
    return [round(0.9 * MEMORY_RATE * weight / sum(weights)) for weight in weights]


def test_the_plan_says_what_is_left_for_the_cores(work):
    path = saved(work / "plan.yaml", PLAN)
    assert json.loads(dsutrace("bandwidth", "--json", path).stdout) == {
        "ok": True, "total": 6400_000_000, "over": 0,
        "cores": {"need": 4000_000_000, "given": 6098_437_500, "slots": 3903},
        "channels": [{"name": "camera", "need": 200_000_000, "given": 200_000_000, "slots": 128},
                     {"name": "downlink", "need": 100_125_000, "given": 101_562_500, "slots": 65}]}
    assert "6098.44 of 6400.00 MB/s are left for the cores" in dsutrace("bandwidth", path).stdout


def test_a_plan_that_is_over_says_by_how_much_and_writes_nothing(work):
    path = saved(work / "plan.yaml", "clock: 200 MHz\n" + PLAN.replace("801", "800"))
    done = dsutrace("bandwidth", "--json", "-o", work / "plan.h", path, status=1)
    assert "over by 1100.00 MB/s" in done.stderr and json.loads(done.stdout)["over"] == 1100_000_000
    assert not (work / "plan.h").exists()


@pytest.mark.parametrize("seed", range(4))
def test_the_table_keeps_each_owner_within_a_slot_of_its_share(work, seed):
    needs = needs_of_all_channels(seed)
    header = header_of(work / "plan.yaml", plan_of(needs)).read_text()
    owners = json.loads(f"[{re.search(r'{([0-9, ]+),[ ]*}', ' '.join(header.split()))[1]}]")
    shares = [-(-need * SLOTS // int(MEMORY_RATE)) for need in needs]
    assert len(owners) == SLOTS
    for owner, share in enumerate([SLOTS - sum(shares), *shares]):
        given = 0
        for slot, holder in enumerate(owners, 1):
            given += holder == owner
            assert abs(given - share * slot / SLOTS) < 1


@pytest.mark.parametrize("seed", range(2))
def test_under_contention_each_channel_and_the_cores_get_their_shares(build, host, work, seed):
    """23 cores keep a channel each busy, and 41 do nothing but miss their caches."""
    needs, cycles = needs_of_all_channels(seed), 2_000_000
    header = header_of(work / "plan.yaml", plan_of(needs))
    plan = json.loads(dsutrace("bandwidth", "--json", work / "plan.yaml").stdout)
    image = build.snippet(f"""#include <stdlib.h>
#include "{header}"
static const uint32_t sizes[] = {{ {", ".join(str(need // 5000) for need in needs)} }};
static char buffer[1 << 18], far_apart[4][8192];
static uint32_t misses;
static void contend(void *unused) {{
    uint32_t core = fw_core(), rounds = 0;
    (void)unused;
    for (; fw_cycles() < {cycles}; rounds++) {{
        if (core < 23 && (core % 2 ? fw_channel_read(core, 0, buffer, sizes[core])
                                   : fw_channel_write(core, 0, buffer, sizes[core]))) abort();
        for (int i = 0; core >= 23 && i < 16; i++) (void)*(volatile char *)far_apart[i % 4];
    }}
    __atomic_fetch_add(&misses, core < 23 ? 0 : 16 * rounds, __ATOMIC_RELAXED);
}}
int main(void) {{ if (program_channels()) abort(); fw_parallel(contend, NULL); printf("%lu", misses); }}""")
    misses = int(host.dsutrace("record", f"--sim={FLAT}", "-e", "io:*", "-o", work / "run", image).out)
    transfers = grouped(spans(events(work / "run")), "name")
    assert len(transfers) == 23
    errors = []
    for channel in plan["channels"]:
        own = transfers[channel["name"]]
        rate = sum(transfer["size"] for transfer in own) * HZ / (own[-1]["end"] - own[0]["cycles"])
        errors.append(abs(rate / channel["given"] - 1))
    for_cores = misses * LINE_BYTES * HZ / cycles / plan["cores"]["given"]
    print(f"channels within {max(errors):.2%}; the cores got {for_cores:.1%}")
    # The cores also get the slots that a channel leaves between its transfers.
    assert max(errors) < 0.02 and 0.95 < for_cores < 1.2


def test_cores_that_share_a_channel_take_turns_and_their_data_arrives(build, work, record):
    image = build.snippet(f"""#include <stdlib.h>
#include <string.h>
#include "{header_of(work / "plan.yaml", PLAN)}"
static void echo(void *unused) {{
    char sent[1001], plain[1001], back[1001];
    (void)unused;
    memset(sent, fw_core() + 1, sizeof(sent));
    if (fw_channel_write(CHANNEL_DOWNLINK, 1001 * fw_core(), sent, 1001) || fw_dma_read(1001 * fw_core(), plain, 1001)
        || fw_channel_read(CHANNEL_CAMERA, 1001 * fw_core(), back, 1001)
        || memcmp(sent, plain, 1001) || memcmp(sent, back, 1001)) abort();
}}
int main(void) {{ if (program_channels()) abort(); fw_parallel(echo, NULL); }}""")
    for own in grouped(spans(events(record("-e", "io:*", image, sim=FLAT))), "name").values():
        assert sorted(transfer["address"] for transfer in own) == list(range(0, 64 * 1001, 1001))
        assert all(a["end"] < b["cycles"] for a, b in zip(own, own[1:]))


def test_a_transfer_that_cannot_be_made_is_refused(build, host, work):
    image = build.snippet(f"""#include "{header_of(work / "plan.yaml", PLAN)}"
int main(void) {{
    char byte;
    int early = fw_channel_read(0, 0, &byte, 1), programmed = program_channels();
    printf("%d %d %d %d %d %d", -early, -programmed, -fw_channel_read(2, 0, &byte, 1),
           -fw_channel_read(23, 0, &byte, 1), -fw_channel_write(0, -1, &byte, 1), -fw_channel_read(0, 0, NULL, 1));
}}""")
    assert host.run(DSU_SIM, "--shape", "flat", image).out == "{0} 0 {0} {0} {0} {0}".format(errno.EINVAL)
    assert host.run(DSU_SIM, image).out.split()[:2] == [str(errno.ENODEV)] * 2


MISTAKES = {
    "unknown key": (PLAN.replace("need: 200", "needs: 200"), 4, "unknown key 'needs'.*name, need"),
    "missing key": (PLAN.replace("    need: 200 MB/s\n", ""), 3, "'need' is missing"),
    "key twice": (PLAN + "cores: 1 GB/s\n", 6, "given twice"),
    "no unit": (PLAN.replace("200 MB/s", "200"), 4, "like 200 MB/s"),
    "decimal comma": (PLAN.replace("200", "2,5"), 4, "cannot use '2,5 MB/s'"),
    "negative": (PLAN.replace("4 GB", "-4 GB"), 1, "from 1 B/s"),
    "not a number": (PLAN.replace("4 GB", "nan GB"), 1, "cannot use"),
    "bits or bytes": (PLAN.replace("200 MB/s", "200 Mb/s"), 4, "bits or bytes"),
    "clock": (PLAN + "clock: fast\n", 6, "400 MHz"),
    "name twice": (PLAN.replace("downlink", "Camera"), 5, "line 3 has a channel 'camera'"),
    "code as a name": (PLAN.replace("camera", "'a\"); */'"), 3, "cannot name a channel"),
    "tab": (PLAN.replace("    need", "\tneed"), 4, "tab"),
    "from Markdown": (f"\n```yaml\n{PLAN}```\n", 2, "Markdown"),
    "no list": ("\nchannels: camera\n", 2, "takes a list"),
    "24 channels": (plan_of([1] * 24), 25, "only 23 channels"),
    "two documents": (PLAN + "---\n" + PLAN, 7, "second document"),
    "alias of itself": ("channels: &all [*all]", 1, "key: value"),
    "deep": ("\nchannels: " + "[" * 60000, 2, "over 16 deep"),
    "empty": ("# nothing\n", 1, "is empty"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_with_its_line(work, name):
    text, line, cause = MISTAKES[name]
    found, message = mistake_in(work / "plan.yaml", text.replace("\n", "\r\n"))
    assert found == line and re.search(cause, message), (found, message)


def test_a_plan_reads_the_same_however_it_is_saved(work):
    expected = header_of(work / "plan.yaml", PLAN).read_text()
    for way, text in {
        **ways_to_save(PLAN),
        "capitals": PLAN.replace("need", "Need").replace("cores", "CORES").replace("MB/s", "MB/S"),
        "other units": PLAN.replace("200 MB/s", '"1.6Gbit/s"').replace("4 GB/s", "4e6 kB/s"),
        "marked": f"--- # a plan\n{PLAN}...\n",
    }.items():
        assert header_of(work / "plan.yaml", text).read_text() == expected, way
    assert "missing.yaml" in refusal("bandwidth", work / "missing.yaml")
