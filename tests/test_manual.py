# SPDX-License-Identifier: MIT
"""Each command line in the manual and in --help, run among files of the names that it uses."""
import re
import shutil
import signal
import subprocess

import pytest

from support import BUILD, DSU_CC, DSU_SIM, DSUTRACE, ROOT, wait_until
from support.build import OFFLOAD
from support.installed import make
from support.pages import blocks
from support.read import babeltrace_events, check, dsutrace
from support.samples import sample
from support.surface import COMMANDS
from support.trace_dat import from_recording

pytestmark = pytest.mark.slow
# The tutorials' tests follow these from top to bottom, and test_plugins.py the last.
FOLLOWED = ("tutorial.md", "tutorial-deadline.md", "task-graphs.md", "bandwidth.md", "plugins.md")
# These set up a machine, or are another program's.
NOT_OURS = r"(.*\| )?sudo |make\b|\./bootstrap |export |gdb-multiarch |dpkg-buildpackage |tests/|systemctl |rsync |#"
# These need a board, a vendor's driver, QEMU or a cluster. Their options are checked, and other tests run their like.
ONLY_PARSED = r"/dev/uio|/dev/ttyUSB|saved-uart|nc board|mydrv_|--qemu|mpirun|srun|dsutrace doctor|-t solver"
NEEDS_A_KERNEL = r"record (?:(?! -- ).)* -k "
SERVES = r"dsutrace view|--listen|--gdb"
STAND_INS = {
    r"(--port|--gdb) \d+": r"\1 0", "/tmp/card": "card", "-d 0": "-d $DSU_DEVICE", "--max-size 1G": "--max-size 1M",
    "--duration 2s": "--duration 0.1s", "flamegraph.pl": "cat", "~/lttng-traces/my-session": "run/lttng", " &$": "",
}
SOLVER = "volatile int sum; __attribute__((noinline)) void solve_step() { sum += 3; } int main() { solve_step(); }"
ENDLESS = """DSU_DECLARE_TRACEPOINT(app, work, ())
int main(void) { for (;;) { dsu_tracepoint(app, work); fw_sleep_us(5000); } }"""


def help_examples():
    for argv in ([DSUTRACE], [DSU_SIM], [DSU_CC], *([DSUTRACE, command] for command in COMMANDS)):
        found = re.search(r"^Examples?:\n((?:  .*\n)+)", subprocess.check_output([*argv, "--help"], text=True), re.M)
        assert found, f"{argv} --help has no example"
        yield found[1]


def example_lines():
    pages = ["../README.md", *(page.name for page in sorted((ROOT / "docs").glob("*.md")) if page.name not in FOLLOWED)]
    text = "".join([*help_examples(), *(block for page in pages for block in blocks(page, "sh"))]).replace("\\\n", "")
    lines = (re.sub(r"\s+#.*", "", line).strip() for line in text.splitlines())
    return [line for line in dict.fromkeys(lines) if line and not re.match(NOT_OURS, line)]


@pytest.fixture(scope="module")
def props(build, shared):
    folder = shared / "manual"
    folder.mkdir()
    shutil.copy(ROOT / "tests/firmware/manual.c", folder / "app.c")
    for name in ("app", "firmware", "io", "compute"):
        shutil.copy(build.firmware("manual", "--trace-functions"), folder / f"{name}.elf")
    shutil.copy(build.compile("cc", "app", folder / "app.c", f"-I{BUILD}/include", f"-L{BUILD}/lib",
                              f"-Wl,-rpath,{BUILD}/lib", "-ldsutrace-ust"), folder / "a.out")
    subprocess.run(["cc", "-O2", "-xc", "-o", folder / "solver", "-"], input=SOLVER, text=True, check=True)
    (folder / "host").write_text(f"#!/bin/sh\nexec {' '.join(map(str, OFFLOAD))}\n")
    (folder / "host").chmod(0o755)
    (folder / "big.tar").write_bytes(bytes(100_000))
    for name, page, language in (("plan.yaml", "bandwidth.md", "yaml"), ("camera.dot", "task-graphs.md", "dot")):
        (folder / name).write_text(blocks(page, language)[0])
    (folder / "solver.tpl").write_text("BEGIN_MODULE\nNAME solver\nint solve(int n)\nEND_MODULE\n")
    dsutrace("record", "--sim", "-e", "*", "-u", "*", "--profile=5us", "--counters", "-o", folder / "run",
             f"{folder}/app.elf@io1", "--", folder / "host")
    for name in ("recording", "baseline"):
        (folder / name).symlink_to("run")
    short = build.snippet("int main(void) { DSU_SCOPE(app, work); }")
    for name in ("old1", "old2", "old3", "new1", "new2", "new3"):
        dsutrace("record", "--sim=clusters=1", "-e", "app:*", "-o", folder / name, short)
    from_recording(sample("v2-ftrace", shared / "manual-sample"), folder / "trace.dat")
    return folder


def start(line, card, props, work):
    folder = shutil.copytree(props, work / str(next(card.machine.numbers)), symlinks=True)
    if re.search(r"-o run( |$)", line):
        shutil.rmtree(folder / "run")
    for written, ours in STAND_INS.items():
        line = re.sub(written, ours, line)
    return card.spawn("env", "-C", folder, f"PATH={BUILD}/bin:/usr/bin:/bin", f"XDG_CACHE_HOME={folder}",
                      f"PKG_CONFIG_PATH={BUILD}/lib/pkgconfig", "bash", "-o", "pipefail", "-ec", line)


def load_the_manuals_firmware(card, build, props):
    card.run(build.program("drive"), "spawn", props / "app.elf", "0-3,io1")


def test_every_example_runs(build, simulator, props, work):
    card, lines = simulator(), example_lines()
    load_the_manuals_firmware(card, build, props)
    assert len(lines) > 70
    for line in lines:
        if re.search(ONLY_PARSED, line):
            ours = re.search(r"dsu(trace|-sim) (?:(?! -- ).)*", line)[0]
            assert start(f"{ours} --usage", card, props, work).wait().out.startswith("Usage: ")
        elif re.search(SERVES, line):
            server = start(line, card, props, work)
            wait_until(lambda: server.out or server.err or any(work.glob("*/card")) or not server.running(), line)
            assert server.running(0.05), (line, server.err)
            card.machine.kill(-server.pid, signal.SIGTERM)
            server.wait(None)
        elif not re.search(NEEDS_A_KERNEL, line):
            start(line, card, props, work).wait()


@pytest.mark.release
def test_those_with_the_kernels_events_run_in_the_guest(build, lttng_guest, props, work):
    lines = [line for line in example_lines() if re.search(NEEDS_A_KERNEL, line) and not re.search(ONLY_PARSED, line)]
    card = lttng_guest.plug()
    lttng_guest.expect_warning("Scheduler tracepoints stat_sleep")
    load_the_manuals_firmware(card, build, props)
    assert lines
    for line in lines:
        assert "LTTng: " in start(line, card, props, work).wait().err


def test_the_readmes_first_commands_put_card_driver_and_kernel_into_one_trace(boot, build, work):
    """The program loads firmware whose tracepoint is off, and ends when it is told to."""
    guest, firmware = boot("6.12", private=True), build.snippet(ENDLESS)
    guest.run("rmmod", "dsu_pcie")
    guest.plug(clusters=1, cores=1)
    (work / "build").symlink_to(guest.kernel)
    (work / "host").write_text(f"#!/bin/sh\n{build.program('drive')} spawn {firmware} 0\ntouch running\n"
                               "until [ -e switched ]; do sleep 0.2; done\n")
    (work / "host").chmod(0o755)
    insmod, record, enable, merge = (("env", "-C", work, f"PATH={BUILD}/bin:/usr/sbin:/usr/bin", "sh", "-c", line[5:])
                                     for line in blocks("../README.md", "sh")[0].splitlines())
    guest.run(*insmod)
    recorder = guest.spawn(*record)
    wait_until(lambda: (work / "running").exists() or not recorder.running(), "the program")
    guest.run(*enable)
    wait_until(lambda: dsutrace("print", "-e", "app:work", work / "run", status=None).stdout, "the card's events")
    guest.run("touch", work / "switched")
    assert "ftrace" in recorder.wait().err
    guest.run(*merge)
    names = [event["name"] for event in babeltrace_events(work / "merged")]
    assert names.index("dsu_pcie_irq") < names.index("dsu:switch") < names.index("app:work")
    assert "sched_switch" in names and check(work / "merged")["ok"]


@pytest.mark.parametrize("page, before, after", [
    ("dataflow.md", "static int sum;\n#define use(number) (sum += (number))\n", ""),
    ("counters.md", "#include <epapi.h>\n#define work()\nint main(void) {\n", "return counts[0] <= 0; }")])
def test_firmware_in_the_manual_runs(build, host, page, before, after):
    host.run(DSU_SIM, build.snippet(before + blocks(page, "c")[0] + after, "-Wno-missing-field-initializers"))


def assert_links_lead_somewhere(folder):
    pages = *folder.glob("*.md"), *folder.glob("docs/*.md")
    assert len(pages) > 30
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in anchors, (page.name, anchor)


def test_links_lead_somewhere(work):
    assert_links_lead_somewhere(ROOT)
    make("install-manual", f"PREFIX={work}")
    assert_links_lead_somewhere(work / "share/doc/dsutrace")


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(), re.M))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
