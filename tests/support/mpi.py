# SPDX-License-Identifier: MIT
"""MPI jobs on this machine alone, and their messages."""
import functools
import json
import os
import shlex
import subprocess

from . import DSUTRACE, ROOT
from .read import dsutrace

SETTINGS = {"pml": "ob1", "mpi_yield_when_idle": "1"}
OF_OPEN_MPI_4 = {"plm": "isolated", "btl": "self,vader", "btl_vader_single_copy_mechanism": "none",
                 "oob_tcp_if_include": "lo"}
# Its launcher refuses the loopback interface where there is another.
OF_OPEN_MPI_5 = {"btl": "self,sm", "smsc": "^cma"}


@functools.cache
def is_open_mpi_4():
    return "(Open MPI) 4." in subprocess.check_output(["mpirun", "--version"], text=True)


@functools.cache
def mpi_program(build, name):
    return build.compile("mpicc", name, ROOT / f"tests/programs/mpi/{name}.c", "-pthread")


def as_one_application(applications):
    """The launcher of Open MPI 5.0.7 crashes when it is given several, so a shell chooses by the rank."""
    commands = [shlex.join(map(str, command)) for count, *command in applications for _ in range(count)]
    cases = "".join(f"{rank}) exec {command};; " for rank, command in enumerate(commands))
    return len(commands), "sh", "-c", f"case $OMPI_COMM_WORLD_RANK in {cases}esac"


def mpirun(host, *applications, status=0, **settings):
    """Each application is a number of ranks and a command."""
    argv = "-np", *(as_one_application(applications) if applications[1:] else applications[0])
    settings = {**SETTINGS, "orte_tmpdir_base": host.scratch, **settings}
    if is_open_mpi_4():
        settings |= OF_OPEN_MPI_4
    else:
        settings = {name.replace("orte_", "prte_"): value for name, value in settings.items()} | OF_OPEN_MPI_5
    return host.run("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                    *(word for setting in settings.items() for word in ("--mca", *setting)), *argv, status=status)


def elsewhere(seconds):
    """With a clock of its own, as on another host."""
    # Root needs no user namespace, and in a chroot gets none.
    as_root = ("--user", "--map-root-user") if os.geteuid() else ()
    return "unshare", *as_root, "--time", f"--monotonic={seconds}"


def recorded(folder, *command, options=()):
    return DSUTRACE, "record", "-t", "mpi", "-o", folder, *options, "--", *command


def messages_of(items):
    """Pairs of a send and its receive. Each must have the other."""
    ends = {"mpi:send": {}, "mpi:receive": {}}
    for event in items:
        if event["name"] in ends:
            key = tuple(event["fields"][name] for name in ("from", "to", "comm", "tag", "sequence"))
            assert ends[event["name"]].setdefault(key, event) is event
    assert ends["mpi:send"].keys() == ends["mpi:receive"].keys()
    return [(send, ends["mpi:receive"][key]) for key, send in ends["mpi:send"].items()]


def table(name, *arguments):
    return json.loads(dsutrace("stats", "--json", f"--{name}", *arguments).stdout)
