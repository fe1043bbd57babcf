# SPDX-License-Identifier: MIT
"""why, on requests whose slowness is planted."""
import json

import pytest

from support.read import dsutrace, events, merged, refusal
from support.spans import spans_of

PLANTED_NS = 400e6
CAUSES = {2: "span", 5: "lock", 7: "queue", 10: "full-queue"}
KERNEL = ("-k", "sched_switch,sched_waking,irq_handler_*,dsu_pcie_*")
NAMED = {
    "span": {"kind": "firmware", "name": "app:crunch", "source": "card0/node1/core5"},
    "lock": {"kind": "lock", "source": "card0/node1/core5", "behind": "card0/node1/core3 in app:hoard"},
    "queue": {"kind": "queue", "name": "orders", "source": "card0/node0/core0"},
    "full-queue": {"kind": "queue_full", "name": "orders"},
    "cpu": {"kind": "cpu_wait"},
}


def record_planted(card, build, folder, causes, *options):
    card.dsutrace("record", "-e", "*", "-u", "*", *options, "-o", folder, f"{build.firmware('server')}@0-1", "--",
                  build.program("client"), *(causes.get(number, "none") for number in range(1, 14)))
    return folder


def why(*arguments):
    answer = json.loads(dsutrace("why", "--json", *arguments).stdout)
    for request in (answer["typical"], *answer["requests"]):
        path = request["path"]
        assert sum(part["ns"] for part in request["parts"]) == request["duration_ns"]
        assert sum(part["typical_ns"] for part in request["parts"]) == answer["typical"]["duration_ns"]
        assert [step["rel_ns"] for step in path] + [request["rel_ns"] + request["duration_ns"]] == \
            [request["rel_ns"]] + [step["rel_ns"] + step["ns"] for step in path]
    return answer


def assert_names_each(answer, causes):
    assert answer["count"] == 13 and answer["typical"]["number"] not in causes
    assert {request["number"] for request in answer["requests"]} == set(causes)
    for request in answer["requests"]:
        cause = request["cause"]
        assert NAMED[causes[request["number"]]].items() <= cause.items(), request
        assert cause["ns"] > 0.5 * PLANTED_NS


@pytest.mark.slow
def test_it_names_each_planted_cause(simulator, build, work):
    recording = record_planted(simulator(), build, work / "run", CAUSES)
    answer = why("-n", "4", recording)
    assert_names_each(answer, CAUSES)
    spans = spans_of(events(recording))
    pops = [span for span in spans if span.name == "dsu_queue:pop"]
    for request in answer["requests"]:
        pop = pops[request["number"] - 1]
        push = [span for span in spans if span.name == "dsu_queue:push" and span.end <= pop.begin][-1]
        assert (request["ts"], request["duration_ns"]) == (push.begin, pop.end - push.begin)

    assert_names_each(why("-n", "4", "--of", "client:call", recording), CAUSES)
    assert_names_each(why("-n", "4", "--span", "client:call__in.n=client:call__out.n", recording), CAUSES)
    assert why("-n", "4", merged(work / "ctf", recording)) == answer
    chosen, = why("--request", "2", recording)["requests"]
    assert chosen["number"] == 2 and {"wake_up", "firmware"} <= {part["kind"] for part in chosen["parts"]}
    assert [step["source"] for step in chosen["path"] if step["kind"] == "transfer"]
    assert [request["number"] for request in why("-r", "3", recording)["requests"]] == [3]
    assert '"firmware", app:crunch, on card0/node1/core5' in dsutrace("why", "-r", "2", "--path", recording).stdout
    assert "has 13 requests" in refusal("why", "-r", "14", recording)
    assert "client:call" in refusal("why", "--of", "client:cal", recording)


def test_through_the_driver_and_with_a_busy_cpu(lttng_guest, build, work):
    causes, card = {**CAUSES, 12: "cpu"}, lttng_guest.plug()
    answer = why("-n", "5", record_planted(card, build, work / "run", causes, *KERNEL))
    name = card.node.replace("/dev/dsu", "card")
    answer = json.loads(json.dumps(answer).replace(f"{name}/", "card0/"))
    assert_names_each(answer, causes)
    crowded, = (request for request in answer["requests"] if request["number"] == 12)
    assert crowded["cause"]["behind"].startswith("hog")
    assert {"library", "driver", "bus", "interrupt", "wake_up"} <= {
        part["kind"] for request in answer["requests"] for part in request["parts"] if part["ns"]}


def test_it_follows_the_user_s_own_flows(build, record):
    recording = record("-e", "app:*", build.snippet("""
#define EVENT(name) DSU_DECLARE_TRACEPOINT(app, name, (DSU_DEC_FIELD(int, n)))
EVENT(call__in) EVENT(call__out) EVENT(posted) EVENT(job__in) EVENT(job__out) EVENT(answered)
static volatile int posted, done;
static void run(void *unused) {
    (void)unused;
    for (int n = 1; n < 10 && fw_core() == 0; n++) {
        dsu_tracepoint(app, call__in, n); dsu_tracepoint(app, posted, n); posted = n;
        while (done != n) fw_sleep_us(2);
        dsu_tracepoint(app, answered, n); dsu_tracepoint(app, call__out, n);
    }
    for (int n = 1; n < 10 && fw_core() == 1; n++) {
        while (posted != n) fw_sleep_us(2);
        dsu_tracepoint(app, job__in, n); fw_sleep_us(n == 6 ? 900 : 50); dsu_tracepoint(app, job__out, n); done = n;
    }
}
int main(void) { fw_parallel(run, NULL); }"""))
    flows = ("--flow", "app:posted.n=app:job__in.n", "--flow", "app:job__out.n=app:answered.n")
    for declared, name, core in ((flows, "app:job", 1), ((), "app:call", 0)):
        slowest = why("--of", "app:call", *declared, recording)["requests"][0]
        assert (slowest["number"], slowest["cause"]["name"], slowest["cause"]["source"]) == \
            (6, name, f"card0/node0/core{core}")
    assert "--of SPAN" in refusal("why", recording)


@pytest.mark.slow
def test_a_request_is_found_however_many_messages_it_takes(build, record):
    image = build.snippet("""int main(void) {
    struct fw_queue *queue = fw_queue_connect("echo0");
    for (uint32_t n, copy; fw_queue_pop(queue, &n, sizeof(n)) > 0; fw_queue_push(queue, &n, sizeof(n)))
        for (int sent = 0; sent < (n == 1 ? 270000 : 3000); sent++)
            if (fw_send(0, &n, sizeof(n)) || fw_receive(NULL, &copy, sizeof(copy)) < 0) return 1;
}""")
    recording = record("-e", "fw_queue:*,noc:*", "-u", "dsu_queue:*", image, "--", build.program("drive"), "ping", 4, 0,
                       sim="link-rate=1e12,total-rate=1e14")
    answer = json.loads(dsutrace("why", "--json", "-n", 1, recording).stdout)
    assert (answer["count"], answer["requests"][0]["number"]) == (4, 2)
