# SPDX-License-Identifier: MIT
"""Building on a system that lacks the optional libraries, or apt."""
import shutil
from pathlib import Path

import pytest

from support import ROOT
from support.system import ScratchSystem

pytestmark = [pytest.mark.release, pytest.mark.slow]
# For each name that the messages use, its packages and a command that needs it.
OPTIONAL = {
    "OTF2": (["libopen-trace-format2*"], "dsutrace export -o out.otf2 calls"),
    "Graphviz": (["libgraphviz-dev", "libcgraph*"], f"dsutrace taskgraph {ROOT}/examples/pipeline/graph.dot"),
    "Capstone": (["libcapstone*"], "dsutrace record -f read -o functions -- head /etc/passwd"),
    "MPI": (["libopenmpi*"], "dsutrace record -t mpi -o ranks -- true"),
    "RISC-V": (["gcc-riscv64-unknown-elf", "binutils-riscv64-unknown-elf"],
               "echo 'int main() {}' | dsu-cc --trace-functions -x c -o app.elf -"),
}


def without(folder: Path, *names: str) -> ScratchSystem:
    system = ScratchSystem(folder / "-".join(["without", *names]))
    return system.hide(*(package for name in names for package in OPTIONAL[name][0])) if names else system


def test_only_the_feature_of_a_missing_library_is_left_out(work: Path) -> None:
    """All the systems share one build folder and one prefix, so libraries come and go between the runs of make."""
    make = ["make", "-s", "-j2", "-C", ROOT, f"BUILD={work}/build", "CFLAGS=-O0", f"PREFIX={work}/prefix"]
    for number, missing in enumerate([list(OPTIONAL), *([name] for name in OPTIONAL), []]):
        system, folder = without(work, *missing), work / f"user{number}"
        notices = [line for line in system.run(*make, "install").stdout.splitlines() if "is left out" in line]
        assert [name for name in OPTIONAL if any(name in line for line in notices)] == missing
        folder.mkdir()
        as_user = ["env", "-C", folder, f"PATH={work}/prefix/bin:/usr/bin:/bin", "sh", "-ec"]
        assert "posixio:read" in system.run(*as_user, "dsutrace record -t posixio -o calls -- head /etc/passwd; "
                                            "dsutrace export -o out.paje calls; dsutrace stats calls").stdout
        for name, (_, command) in OPTIONAL.items():
            before = set(folder.iterdir())
            said = system.run(*as_user, command, status=int(name in missing)).stdout
            if name in missing:
                assert name in said and "such as the package" in said and set(folder.iterdir()) == before
        if missing:
            refused = system.run(*make, "test", "PYTHON=false", status=2).stdout
            assert "needs every feature" in refused and missing[0] in refused
    without(work, *OPTIONAL).run(*make, "uninstall")
    assert not [path for path in (work / "prefix").rglob("*") if not path.is_dir()]


def test_without_apt_bootstrap_names_what_is_missing(work: Path) -> None:
    (work / "bin").mkdir()
    (work / "bin/make").symlink_to(shutil.which("echo"))
    bootstrap = ["env", f"PATH={work}/bin:/usr/bin:/bin", f"KDIR={work}/headers", ROOT / "bootstrap"]

    def named(system: ScratchSystem, label: str, *targets: str, status: int) -> list[str]:
        said = system.run(*bootstrap, *targets, status=status).stdout
        assert ("--no-print-directory" in said) == (status == 0), "make runs only if it has what it needs"
        return [line.split(": ", 1)[1].split(" (")[0] for line in said.splitlines() if line.startswith(label)]

    system = ScratchSystem(work / "system").hide("apt")
    assert named(system, "Missing", "check", "recorder", status=0) == []
    assert named(system, "Missing", "demo-kernel", "module", status=1) == ["the program apt-get", f"{work}/headers"]
    system.hide("libcapstone-dev")
    capstone = ["the library capstone, with its pkg-config file"]
    assert named(system, "Optional", "all", status=0) == named(system, "Missing", "check", status=1) == capstone
    system.hide("libyaml-dev", "help2man")
    assert named(system, "Missing", "recorder", status=0) == []
    assert named(system, "Missing", "all", status=1) == ["the program help2man",
                                                         "the library yaml-0.1, with its pkg-config file"]
