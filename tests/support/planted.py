# SPDX-License-Identifier: MIT
"""Records generated programs, each with one planted delay, and judges the root that `why` gives.

    python3 -m support.planted record FOLDER SEEDS...    keeps each as FOLDER/SEED; SEEDS are like 7 or 0-99
    python3 -m support.planted judge FOLDER [SEEDS...]   with the build that DSU_BUILD names
"""
import argparse
import collections
import contextlib
import dataclasses
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from . import DSUTRACE, PATIENCE_S
from .build import Builder
from .guest import Guest
from .isolation import isolate_lttng
from .machine import Host
from .plans import Plan, plan_of

TRIES = 4
RIGHT, DOUBTED, WRONG = "right", "doubted", "wrong"


class Disturbed(Exception):
    """In no try was the planted delay the clear cause, by the program's own clock."""


@dataclasses.dataclass
class Verdict:
    plan: Plan
    # The root is right; or it is not, with a doubt or a refusal; or it is wrong without either.
    outcome: str
    text: str
    has_doubt: bool = False
    first_finding_right: bool = False
    one_large_finding: bool = False


def flaw_of(measured, delay_us):
    """Says why the delay does not explain the slowest request, if it does not."""
    first, last = measured["delay"]
    shares = [(end - begin, max(0, min(end, last) - max(begin, first))) for begin, end in measured["requests"]]
    took, during = max(shares)
    if during < 0.75 * delay_us:
        return f"the slowest request took {took} us, and only {during} of them during the delay"
    other = max(took - during for took, during in shares)
    return f"a request took {other} us apart from the delay" if other > 0.5 * delay_us else None


def record_once(plan, machine, build, folder, delay_us):
    """Gives what the program has measured, and the numbers of its cards."""
    count = plan.settings["cards"]
    program = build.program("planted/host", "-fopenmp", "-Wl,-z,now"), build.firmware("planted")
    settings = [f"{key}={value}" for key, value in (plan.settings | {"delay_us": delay_us}).items()]
    numbers, devices, output = [str(number) for number in range(count)], ["--sim"] * count, folder
    if plan.kernel:
        nodes = [machine.plug().node for _ in range(count)]
        numbers = [node.removeprefix("/dev/dsu") for node in nodes]
        # The guest writes to this machine's folders so slowly that it would hold up requests.
        devices, output = [f"--device={node}" for node in nodes], "/run/planted"
    try:
        done = machine.dsutrace("record", *devices, *plan.record_options, "-o", output, "--", *program,
                                ",".join(numbers), *settings)
        if plan.kernel:
            machine.run("sh", "-c", 'cp -r "$0" "$1" && rm -r "$0"', output, folder)
    finally:
        if plan.kernel:
            machine.close_cards()
    return json.loads(done.out), numbers


def record(plan, machine, build, folder):
    """Leaves `run` and `truth.json` in the folder. A run that other load disturbs is repeated with a longer delay."""
    flaws = []
    for attempt in range(TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        delay_us = plan.settings["delay_us"] << attempt
        measured, numbers = record_once(plan, machine, build, folder / "run", delay_us)
        if flaw := flaw_of(measured, delay_us):
            flaws.append(flaw)
            continue
        card = numbers[plan.settings["control_card" if plan.settings["site"] == "control" else "card"]]
        root = {"name": measured["span"]}
        root |= {"thread": measured["thread"]} if measured["thread"] else {
            "source": f"card{card}/node{measured['cluster']}/core{measured['core']}"}
        (folder / "truth.json").write_text(json.dumps({
            "root": root, "delay_us": delay_us, "requests": len(measured["requests"]),
            "slowest_us": max(end - begin for begin, end in measured["requests"]), "repeated_for": flaws,
            "plan": dataclasses.asdict(plan)}, indent=1))
        return flaws
    raise Disturbed(f"seed {plan.seed}: {'; '.join(flaws)}")


def is_planted(root, truth):
    """The host's source has several names, depending on the tracer, so there it only must not be a card."""
    on_host = "thread" in truth["root"]
    return (truth["root"].items() <= root.items() and root["kind"] != "unknown"
            and not (on_host and root["source"].startswith("card")))


def judge(folder):
    truth = json.loads((folder / "truth.json").read_text())
    plan = Plan(**truth["plan"])
    command = [str(DSUTRACE), "why", "--json", "-n", "100", *plan.why_options, str(folder / "run")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    text = f"{' '.join(['why', *plan.why_options, command[-1]])}\n    planted {truth['root']}\n    "
    if done.returncode:
        refused = done.returncode == 1 and done.stderr
        return Verdict(plan, DOUBTED if refused else WRONG, f"{text}status {done.returncode}: {done.stderr.strip()}")

    answer = json.loads(done.stdout)
    root = answer["requests"][0].get("root") or {}
    doubt = root.get("doubt") or answer.get("doubt")
    roots = [finding["root"] for finding in answer.get("findings", [])]
    # A finding is large if it is the root of a request that took half of the delay or more.
    large = [request.get("root") or {} for request in answer["requests"]
             if request["duration_ns"] - request["sim_lag_ns"] > 500 * truth["delay_us"]]
    places = [[other.get(key) for key in ("name", "source", "thread")] for other in large]
    return Verdict(
        plan, RIGHT if is_planted(root, truth) else DOUBTED if doubt else WRONG,
        f"{text}got {root}" + (f"\n    doubt: {answer['doubt']}" if answer.get("doubt") else ""), bool(doubt),
        bool(roots) and is_planted(roots[0], truth),
        sum([other[key] for key in ("name", "source", "thread")] in places for other in roots) == 1)


def record_all(seeds, host, build, folder):
    """Yields each plan, with the flaws of the runs that were repeated, or the Disturbed if none was good."""
    plans = [plan_of(seed) for seed in seeds]
    for kernel in (None, "6.1", "6.12"):
        chosen = [plan for plan in plans if plan.kernel == kernel]
        # A guest's slots are not used twice, so it has room for only so many programs.
        for first in range(0, len(chosen), 20):
            with contextlib.closing(Guest(kernel, folder)) if kernel else contextlib.nullcontext(host) as machine:
                if kernel:
                    machine.load_driver()
                if kernel == "6.1":
                    machine.load_probe()
                for plan in chosen[first:first + 20]:
                    try:
                        yield plan, record(plan, machine, build, folder / str(plan.seed))
                    except Disturbed as error:
                        yield plan, error


def print_table(verdicts):
    def groups(plan):
        if plan.blind:
            return [(3, "blind")]
        return [(0, plan.cause), (1, f"kernel events of {plan.kernel}" if plan.kernel else "no kernel events"),
                (2, "all but the blind")]

    rows = collections.defaultdict(list)
    for verdict in verdicts:
        for group in groups(verdict.plan):
            rows[group].append(verdict)
    print(f"  {'':<24}programs   right  with a doubt  doubted   wrong  first finding  one large finding")
    for (_, name), row in sorted(rows.items()):
        counts = collections.Counter(verdict.outcome for verdict in row)
        hesitant = sum(verdict.outcome == RIGHT and verdict.has_doubt for verdict in row)
        print(f"  {name:<24}{len(row):>8}{counts[RIGHT]:>8}{hesitant:>14}{counts[DOUBTED]:>9}{counts[WRONG]:>8}"
              f"{sum(verdict.first_finding_right for verdict in row):>15}"
              f"{sum(verdict.one_large_finding for verdict in row):>19}")


def print_misses(verdicts):
    for verdict in verdicts:
        plan = verdict.plan
        if verdict.outcome == WRONG or verdict.outcome == DOUBTED and not plan.blind:
            shape = " ".join(f"{key}={plan.settings[key]}" for key in (
                "site", "style", "spread", "servers", "submitters", "reapers", "pool", "depth", "pacing", "signal"))
            print(f"  {verdict.outcome}: seed {plan.seed}, {plan.cause}; record {' '.join(plan.record_options)}\n"
                  f"    {shape}\n    {verdict.text}")


def seeds_in(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["record", "judge"])
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("seeds", type=seeds_in, nargs="*")
    arguments = parser.parse_args()
    folder, seeds = arguments.folder, [seed for some in arguments.seeds for seed in some]
    if arguments.action == "judge":
        seeds = seeds or sorted(int(path.parent.name) for path in folder.glob("*/truth.json"))
        verdicts = [judge(folder / str(seed)) for seed in seeds]
        print_misses(verdicts)
        print_table(verdicts)
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        isolate_lttng(scratch)
        host, start = Host(Path(scratch) / "host"), time.monotonic()
        try:
            for plan, flaws in record_all(seeds, host, Builder(Path(scratch) / "built"), folder):
                print(f"{time.monotonic() - start:6.1f} s  seed {plan.seed}, {plan.cause}", flaws or "", flush=True)
        finally:
            host.kill_all()


if __name__ == "__main__":
    main()
