# SPDX-License-Identifier: MIT
"""Seeded plans of programs with one planted delay, which tests/programs/planted and tests/firmware/planted.c follow."""
import dataclasses
import random

# Seeds from here on give blind programs, whose recording lacks what would show the cause.
FIRST_BLIND = 1_000_000
HOST_DELAY_US, GUEST_DELAY_US = 250_000, 1_000_000
KERNEL_EVENTS = "sched_switch,sched_waking,irq_handler_*,dsu_pcie_*"
TIMER_EVENTS = "timer_hrtimer_expire_*,irq_softirq_*"
REQUEST_OPTIONS = {"push_to_pop": [], "of": ["--of", "app:request"], "span": ["--span", "app:submit.id=app:done.id"]}

GROUPED = ["ahead", "batch", "reorder"]
ON_CARD = ["firmware", "later cluster", "firmware mutex"]
LOCKS = {"mutex": ["mutex"], "rwlock": ["read_lock", "write_lock"], "spin lock": ["spin_lock"],
         "OpenMP critical": ["omp_critical"], "OpenMP lock": ["omp_lock"],
         "second lock": ["mutex", "write_lock", "omp_lock"], "holder on card": ["mutex", "write_lock", "omp_critical"]}
SIGNALS = {"late semaphore": ["semaphore"], "late condition": ["condition", "broadcast"], "late futex": ["futex"]}
# Seeds take these in turn. Their number is odd, so each comes with and without kernel events.
CAUSES = [*ON_CARD, "completion thread", "submitter", *LOCKS, *SIGNALS, "late barrier", "pool worker",
          *ON_CARD, "completion thread"]
BLIND_CAUSES = [*ON_CARD, *LOCKS, *SIGNALS, "late barrier"]


@dataclasses.dataclass
class Plan:
    seed: int
    cause: str
    # This is the series of the guest's kernel, if the program is recorded with its events.
    kernel: str | None
    blind: bool
    settings: dict
    record_options: list

    @property
    def why_options(self):
        return REQUEST_OPTIONS[self.settings["request"]]


def choose_threads(rng, cause, kernel):
    """The host's threads, and what counts as a request."""
    pick = rng.choice
    must_reap = cause in ("completion thread", "pool worker", *SIGNALS)
    reapers = 1 if cause == "completion thread" else pick([1, 1, 2, 3] if must_reap else [0, 0, 1, 1, 2, 3])
    after_pop = cause in ("pool worker", "late barrier", *SIGNALS) or cause == "submitter" and reapers
    request = pick(["of", "span"] if after_pop else list(REQUEST_OPTIONS))
    done_late = request == "span" and (cause in SIGNALS or rng.random() < 0.25)
    depth, submitters = pick([1, 1, 2, 3, 4, 8]), pick([1, 2, 2, 3, 4])
    pool = pick([1, 2, 3]) if cause == "pool worker" or reapers and rng.random() < 0.25 else 0
    return dict(
        cards=pick([1, 1, 2]), submitters=submitters, reapers=reapers, pool=pool, depth=depth, request=request,
        queues=pick([1, 1, min(submitters, 2)]) if reapers else submitters, done_late=int(done_late),
        pacing="burst" if request == "of" or done_late else pick(["burst", "window", "window"]),
        signal=pick(SIGNALS.get(cause, ["semaphore", "condition", "broadcast", *(["futex"] if kernel else [])])),
        pool_signal=pick(["condition", "condition", "semaphore"]), signal_locked=pick([0, 1]),
        helpers=pick([1, 2, 3]) if cause == "late barrier" else pick([0] * 7 + [2]),
        timeout_ms=pick([0, 0, 0, 200 if kernel else 40]),
        think_us=pick([30_000, 60_000] if kernel else [200, 1000, 3000]),
        rounds=rng.randint(8, 12) if kernel else rng.randint(20, 40))


def choose_firmware(rng, cause, host):
    pick = rng.choice
    style = pick(["relay", "pipeline"] if cause == "later cluster" else
                 ["serial", "serial", "relay", "pipeline", "parallel", *(GROUPED * 2 if host["depth"] > 1 else [])])
    # Firmware that waits for a second job must have its queue to itself.
    servers = host["queues"] if style in GROUPED else max(host["queues"], pick([1, 1, 2, 3, 4]))
    return dict(
        style=style, servers=servers, first_cluster=rng.randrange(4),
        group=rng.randint(2, min(host["depth"], 4)) if style in ("batch", "reorder") else 1,
        spread="clusters" if style in ("relay", "parallel") else pick(["clusters", "cores", "threads"]),
        stages=pick([1, 1, 2]) if style in ("relay", "pipeline") else 0,
        work_us=pick([100, 300, 800]), work=pick(["computes", "computes", "sleeps"]),
        firmware_lock=int(cause == "firmware mutex" or rng.random() < 0.3),
        chores_core=0 if style == "parallel" else pick([0, 7, 12]), control_card=rng.randrange(host["cards"]))


def places_in_request(host):
    """Where a wait on the host lengthens a request."""
    if host["request"] == "push_to_pop":
        return ["after_signal"] if host["reapers"] else ["before_pop"]
    if not host["reapers"]:
        return ["before_push", "before_pop"]
    return ["before_push", "before_push", "before_signal", "after_signal", *(["pool_worker"] if host["pool"] else [])]


def choose_cause(rng, cause, host, kernel):
    pick = rng.choice
    places = places_in_request(host)
    lock, lock_at = pick(LOCKS.get(cause, ["none", "none", "mutex", "write_lock"])), pick(places)
    has_peers = host["submitters"] > 1 and host["pacing"] == "burst" and lock_at == "before_push"
    site = pick({
        "firmware": ["server"], "later cluster": ["later_cluster"], "completion thread": ["after_signal"],
        "firmware mutex": ["chores", "chores", "server_locked"], "pool worker": ["pool_worker"],
        "submitter": [place for place in places if place in ("before_push", "before_pop")],
        "second lock": ["second_holder"], "holder on card": ["control"], "late barrier": ["helper"],
        **dict.fromkeys(SIGNALS, ["pool_worker" if host["pool"] else "before_signal"]),
    }.get(cause, ["holder", "peer"] if has_peers else ["holder"]))
    number = rng.randint(3, host["rounds"] - 4)
    return dict(
        site=site, lock=lock, lock_at=lock_at, second_lock=pick(["mutex", "mutex", "read_lock", "write_lock"]),
        team=int(lock.startswith("omp")), card=rng.randrange(host["cards"]), round=number,
        place=rng.randrange(host["depth"]), delay_us=GUEST_DELAY_US if kernel else HOST_DELAY_US,
        delay=pick(["computes", "sleeps"]), pieces=pick([1, 1, 1, 10]), rare=pick([0, 1]), shift=rng.randrange(18))


def choose_decoys(rng, settings):
    pick = rng.choice
    # The delay must find the other threads at work, so the idle time is not just before it where they are the victims.
    before = 1 if settings["site"] == "peer" else settings["round"] - 1
    return dict(
        idle_round=pick([0, 0, before, settings["rounds"] - 1]), namesake=pick([0, 0, 1]),
        host_decoy=pick(["none", "sleeps", "sleeps", "computes"]),
        card_decoy=pick(["none", "sleeps", "sleeps" if settings["style"] == "parallel" else "computes"]))


def needs_pthread(cause, settings, kernel):
    """Whether a request can wait for another thread in a way that only -t pthread shows."""
    if kernel:
        return settings["lock"] == "spin_lock"
    handed_over = settings["request"] == "of" or settings["done_late"] or settings["pool"]
    # Such firmware holds a job until the next comes, whose submitter may be waiting for room.
    waits_for_room = settings["style"] in GROUPED and settings["pacing"] == "window"
    return (cause in LOCKS or cause == "late barrier"
            or settings["reapers"] and (waits_for_room or settings["request"] != "push_to_pop" and handed_over))


def plan_of(seed):
    rng, blind = random.Random(seed), seed >= FIRST_BLIND
    causes = BLIND_CAUSES if blind else CAUSES
    cause = causes[seed % len(causes)]
    kernel = None if blind else {3: "6.1", 7: "6.12"}.get(seed % 8)
    if cause == "late futex" and not blind:
        kernel = kernel or rng.choice(["6.1", "6.12"])
    settings = choose_threads(rng, cause, kernel)
    settings |= choose_firmware(rng, cause, settings)
    settings |= choose_cause(rng, cause, settings, kernel)
    settings |= choose_decoys(rng, settings)

    modules = ["pthread"] if needs_pthread(cause, settings, kernel) or rng.random() < 0.5 else []
    modules += ["openmp"] if settings["team"] else []
    firmware_events = "*"
    if blind and cause in ON_CARD:
        firmware_events = rng.choice(["none", "fw_queue:*", "fw:*", "fw:*,fw_queue:*"])
    elif blind and cause != "late futex":
        modules = []
    options = ["-e", firmware_events, "-u", "app:*,dsu_queue:*", *(["-t", ",".join(modules)] if modules else [])]
    if kernel:
        # The guest's LTTng has no probe for timers.
        events = f"{KERNEL_EVENTS},{TIMER_EVENTS}" if kernel == "6.12" and seed % 5 else KERNEL_EVENTS
        options += ["-k", events, "--kernel-tracer", "lttng" if kernel == "6.1" else "ftrace"]
    return Plan(seed, cause, kernel, blind, settings, options)
