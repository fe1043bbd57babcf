# SPDX-License-Identifier: MIT
"""What the commands write: it replaces no trace, is whole or absent, and is as private as its inputs."""
import json
import os
import pty
import shutil
import signal
import stat
import subprocess

import pytest

from support import DSU_CC, DSU_SIM, DSUTRACE, PATIENCE_S, ROOT, wait_until
from support.build import SANITIZERS
from support.perfetto import Perfetto
from support.read import babeltrace_events, check, dsutrace, events, merged, refusal
from support.samples import sample
from support.viewer import Viewer

GRAPH = "digraph g { a [kind=regular] }"
PLAN = "cores: 1 GB/s\nchannels:\n  - {name: camera, need: 200 MB/s}\n"


def contents(folder):
    """Everything under `folder`, hidden files too."""
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def modes(folder):
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (folder, *folder.rglob("*"))}


def in_shell(script, *arguments, **options):
    """$0 is dsutrace."""
    return subprocess.run(["sh", "-c", script, DSUTRACE, *arguments], capture_output=True, timeout=PATIENCE_S,
                          **options)


@pytest.fixture(scope="module")
def large(build, shared):
    """A capture, and the same as CTF, that fill more than one buffer of every writer."""
    folder = shared / "large-for-outputs"
    dsutrace("record", "--sim", "-o", folder / "run", build.firmware("counter", COUNT=250000, ONE_CORE=1))
    merged(folder / "ctf", folder / "run")
    return folder


@pytest.fixture
def run(work):
    """A recording with a card, a process and a trace of LTTng."""
    return sample("v1-recording", work)


@pytest.fixture
def out(work):
    (work / "out").mkdir()
    return work / "out"


def test_no_file_of_a_recording_is_replaced_by_any_name(run, work, out):
    (run / "dsutrace.manifest").write_text("{}\n")
    (work / "graph.dot").write_text(GRAPH)
    (work / "plan.yaml").write_text(PLAN)
    other, before = sample("v1-ranks", work), contents(run)
    stream = next(path for path in run.rglob("dsutrace_*") if path.parent.name != "index")
    parts = [run / "card0.dsu", run / "dsutrace.manifest", stream, stream.with_name("metadata"),
             next(run.rglob("*.idx"))]
    for number, part in enumerate(parts):
        (out / f"soft{number}").symlink_to(part)
        os.link(part, out / f"hard{number}")
        for name in (part, out / f"soft{number}", out / f"hard{number}"):
            assert "part of a trace" in refusal("export", "-o", name, run)
        for command in (["export", "-f", "paje", other], ["taskgraph", work / "graph.dot"],
                        ["bandwidth", work / "plan.yaml"]):
            assert "part of a trace" in refusal(*command, "-o", out / f"soft{number}")
        for command in ([DSU_CC, ROOT / "tests/firmware/counter.c", "-o"], [DSU_SIM, "--listen", out / "s", "--truth"]):
            done = subprocess.run([*command, out / f"soft{number}"], capture_output=True, timeout=PATIENCE_S)
            assert done.returncode == 1 and b"part of a trace" in done.stderr
        assert in_shell('"$0" export -o /dev/stdout "$1" >>"$2"', other, part).returncode == 1
    (out / "dangling").symlink_to(stream.with_name("stray"))
    for name in (out / "dangling", stream.with_name("stray"), run / "new.dsu", run / "metadata"):
        assert "part of a trace" in refusal("export", "-o", name, other)
    assert "not empty" in refusal("merge", "-o", stream.parent, other)
    assert contents(run) == before


def test_no_redirection_appends_to_a_trace_or_an_input(run, work):
    other, graph = sample("v1-ranks", work), work / "graph.dot"
    graph.write_text(GRAPH)
    stream = next(path for path in run.rglob("dsutrace_*") if path.parent.name != "index")
    # Only as an input can this file be known for a stream.
    stream.with_name("bare").write_text("no magic number")
    os.link(stream.with_name("bare"), work / "link")
    before = contents(work)
    for command, path, victim in (
            *((command, run, run / "card0.dsu") for command in ("export -o -", "print", "check", "info", "stats",
                                                                "view --no-browser", "print --help")),
            ("print", other, stream), ("print", run, work / "link"), ("taskgraph", graph, graph)):
        done = in_shell(f'"$0" {command} "$1" >>"$2"', path, victim, text=True)
        assert done.returncode == 1 and f"{victim}: is an input or part of a trace" in done.stderr
    for redirection in ('>>"$2" 2>&1', '2>>"$2"', '--mistyped 2>>"$2"'):
        assert in_shell(f'"$0" print "$1" {redirection}', run, run / "card0.dsu").returncode == 1
    assert contents(work) == before
    assert in_shell('"$0" print "$1" >>"$1/log.txt" 2>&1', other).returncode == 0
    assert (other / "log.txt").read_text() == dsutrace("print", other).stdout


def test_a_merge_adds_no_events_to_another_trace(run, work, out):
    new, job, old = (sample(name, work) for name in ("v2-recording", "v1-ranks", "v1-merged"))
    shutil.copytree(new, work / "job/rank0")
    nested = merged(work / "nested", new.parent)
    for folder in (new, nested, work / "job"):
        (folder / "notes.txt").touch()
    (work / "link").symlink_to(run / "lttng")
    before = contents(work)
    for name in (new / "m", run / "lttng/m", work / "link/a/b", work / "job/rank7", work / "job/rank0/m",
                 work / "absent/../job/m", old / "m", old / "card0/a/m", nested / "m", nested / new.name / "m"):
        assert "inside the trace" in refusal("merge", "-o", name, job), name
    for name, *inputs in ((job / "rank7", run), (job / "rank0/m", job), (new / "m", new, job)):
        assert "inside the trace" in refusal("merge", "-o", name, *inputs), name
    for name in (run / "z.dsu", old / "card0/m"):
        assert "part of a trace" in refusal("merge", "-o", name, name.parent)
    assert contents(work) == before
    for folder, path in ((new, new), (job, job), (nested, nested), (run, run / "card0.dsu")):
        expected = events(folder)
        merged(folder / "merged", path)
        assert events(folder) == expected
    shutil.copy(run / "card0.dsu", out)
    (out / "Makefile").touch()
    assert len(events(merged(out / "m", job))) == len(events(job))


def test_a_module_and_the_viewers_files_replace_no_input(run, host, work, out):
    template = work / "one.tpl"
    template.write_text("BEGIN_MODULE\nNAME one\nint puts(const char *text)\nEND_MODULE\n")
    (work / "state/dsutrace").mkdir(parents=True)
    before = contents(run), template.read_text()
    for victim in (template, run / "card0.dsu"):
        (out / "libdsutrace-module-one.so").symlink_to(victim)
        assert "name another file" in refusal("plugin", "-o", out, template)
        (out / "libdsutrace-module-one.so").unlink()
    (work / "state/dsutrace/colours.json").symlink_to(run / "card0.dsu")
    viewer = Viewer(host, work, run)
    status, body = viewer.request(f"{viewer.address.path}colours", "PUT", '{"add": {}}')
    assert status == 500 and b"part of a trace" in body
    assert viewer.request(f"{viewer.address.path}filters", "PUT", '{"add": {}}')[0] == 200
    viewer.stop()
    assert (contents(run), template.read_text()) == before
    assert modes(work / "cache/dsutrace") == {(True, 0o700), (False, 0o600)}
    assert stat.S_IMODE((work / "state/dsutrace/filters.json").stat().st_mode) == 0o600

    template.write_text(template.read_text().replace("const char", "unknown_type"))
    dsutrace("plugin", "-o", out / "new/modules", template, status=1)
    assert contents(out) == {}


def test_devices_pipes_and_links_stay_what_they_are(run, out):
    expected = dsutrace("export", "-f", "chrome", "-o", "-", run).stdout
    assert dsutrace("export", "-f", "chrome", "-o", "/dev/stdout", run).stdout == expected
    with open(out / "redirected", "w+") as file:
        subprocess.run([DSUTRACE, "export", "-f", "chrome", "-o", "/dev/stdout", run], stdout=file, check=True)
        assert file.read() == expected
    dsutrace("export", "-o", "/dev/null", run)
    os.mkfifo(out / "fifo")
    assert in_shell('"$0" export -f chrome -o "$1" "$2" & cat "$1"', out / "fifo", run, text=True).stdout == expected
    (out / "link.json").symlink_to("real")
    dsutrace("export", "-o", out / "link.json", run)
    assert (out / "real").read_text() == expected and (out / "link.json").is_symlink()
    assert (out / "fifo").is_fifo() and stat.S_ISCHR(os.stat("/dev/null").st_mode)
    (out / "here").mkdir()
    assert in_shell('"$0" merge -o . "$1" && ls card0', run, cwd=out / "here").returncode == 0
    assert len(events(out / "here")) == len(events(run))


WRITERS = {"perfetto": "export -o out/old run", "chrome": "export -f chrome -o out/old run",
           "paje": "export -f paje -o out/old run", "otf2": "export -o out/new/a.otf2 run",
           "merge": "merge -o out/new/ctf run", "copy": "merge -o out/empty ctf",
           "rewrite": "merge -e test:count -o out/new ctf"}


@pytest.fixture
def place(large, work, out):
    """A folder to run WRITERS in. Gives a check that nothing in it has changed."""
    (out / "old").write_text("what was there")
    for name in ("out/empty", "tmp"):
        (work / name).mkdir()
    for name in ("run", "ctf"):
        (work / name).symlink_to(large / name)
    before = contents(out)
    return lambda: contents(out) == before and contents(work / "tmp") == {}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk_or_a_size_limit_gives_a_message_and_leaves_all_as_it_was(place, work, writer):
    command = f'TMPDIR=tmp "$0" {WRITERS[writer]}'
    done = in_shell(f"ulimit -f 600; {command}", cwd=work, text=True)
    assert done.returncode == 1 and done.stderr.endswith("File too large\n") and place(), done.stderr
    script = (f"mount -t tmpfs -o size=600k none out && mkdir out/empty && echo kept >out/old && {command}; "
              "echo $?; cat out/old; find out tmp -mindepth 1 | sort")
    done = in_shell('unshare -rm sh -c "$1" "$0"', script, cwd=work, text=True)
    assert done.stdout.split() == ["1", "kept", "out/empty", "out/old"], done.stderr
    assert done.stderr.startswith("dsutrace: out/") and done.stderr.endswith(": No space left on device\n")


@pytest.mark.parametrize("writer, ending", [("chrome", signal.SIGINT), ("otf2", signal.SIGTERM),
                                            ("merge", signal.SIGHUP), ("paje", signal.SIGPIPE)])
def test_a_signal_leaves_all_as_it_was(place, work, writer, ending):
    """strace sends it in the middle of the writing."""
    calls = "write,writev,fallocate"
    done = subprocess.run(["env", "--default-signal", "TMPDIR=tmp", "strace", "-y", f"--trace={calls}",
                           f"--inject={calls}:signal={ending.name}:when=2", DSUTRACE, *WRITERS[writer].split()],
                          cwd=work, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == -ending and place()
    assert f"<{work}/" in done.stderr


def test_a_signal_while_a_decoder_writes_leaves_all_as_it_was(place, work, out):
    """The reader is stopped while it is looked at, so that it cannot finish."""
    def is_writing():
        reader.send_signal(signal.SIGSTOP)
        return any(path.stat().st_size for path in out.glob("**/card0/*")) or reader.send_signal(signal.SIGCONT)

    with subprocess.Popen(["env", "--default-signal", "TMPDIR=tmp", DSUTRACE, *WRITERS["rewrite"].split()],
                          cwd=work) as reader:
        wait_until(is_writing, "the first packet")
        reader.send_signal(signal.SIGHUP)
        reader.send_signal(signal.SIGCONT)
    assert reader.returncode == -signal.SIGHUP and place()


@pytest.mark.lengthy
@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer needs terabytes of address space")
@pytest.mark.parametrize("command", ["export -f otf2 -o out/new", "merge --end 1000s -o out/new"])
def test_a_memory_limit_gives_a_message_or_the_whole_result(run, work, out, command):
    statuses, kilobytes, expected = [], 32 * 1024, check(merged(work / "unlimited", run))
    assert expected["events"] == check(run)["events"]
    while statuses.count(0) < 8:
        kilobytes += 1024
        done = in_shell(f'ulimit -v {kilobytes}; exec "$0" {command} "$1"', run, cwd=work)
        statuses.append(done.returncode)
        if done.returncode == 0:
            assert "merge" not in command or check(out / "new") == expected
            shutil.rmtree(out / "new")
        # With status 127 the loader gives up, before the program has begun.
        assert done.returncode in (0, 127) or (done.returncode == 1 and b"memory" in done.stderr), done.stderr
        assert contents(out) == {}
    assert 1 in statuses


@pytest.mark.parametrize("mask, folders, files, group, expected", [
    ("022", 0o755, 0o644, 0, 0o644), ("022", 0o700, 0o600, 0, 0o600), ("022", 0o700, 0o644, 0, 0o600),
    ("077", 0o755, 0o644, 0, 0o600), ("002", 0o750, 0o640, 0, 0o640), ("002", 0o750, 0o640, 4321, 0o600)])
def test_a_result_is_no_wider_than_its_inputs_and_has_one_mode(run, work, out, mask, folders, files, group, expected):
    for path in (run, *run.rglob("*")):
        path.chmod(folders if path.is_dir() else files)
        os.chown(path, -1, group or os.getegid())
    (out / "all").mkdir(expected | expected >> 2 & 0o111)
    (out / "all/old.json").touch(0o666)
    script = ('"$0" merge -o copied "$1" && "$0" merge --end 1000s -o rewritten "$1" && '
              '"$0" export -o a.otf2 "$1" && "$0" export -f otf2 -o b "$1" && "$0" export -o old.json "$1"')
    assert in_shell(f"umask {mask}; {script}", run, cwd=out / "all").returncode == 0
    assert modes(out / "all") == {(False, expected), (True, expected | expected >> 2 & 0o111)}
    assert len(babeltrace_events(out / "all/rewritten")) >= len(events(run))


def test_the_ending_chooses_the_format(run, out):
    for name in ("a.JSON", "a.paje", "a.otf2", "a.pftrace", "a.other"):
        dsutrace("export", "-o", out / name, run)
    assert json.loads((out / "a.JSON").read_text())["traceEvents"]
    assert (out / "a.paje").read_text().startswith("%EventDef")
    subprocess.run(["otf2-print", "--silent", out / "a.otf2"], check=True, capture_output=True)
    Perfetto(out / "named.pftrace", run)
    assert len({path.read_bytes() for path in (*out.glob("*.pftrace"), out / "a.other")}) == 1
    assert "not JSON" in refusal("export", "-f", "perfetto", "-o", out / "b.json", run, status=64)
    ours, terminal = pty.openpty()
    done = subprocess.run([DSUTRACE, "export", "-o", "-", run], stdout=terminal, stderr=subprocess.PIPE,
                          timeout=PATIENCE_S)
    assert done.returncode == 64 and b"is a terminal" in done.stderr
    os.close(ours)
    os.close(terminal)


def test_an_image_keeps_its_hard_links_and_extended_attributes(build, work):
    def is_on(path):
        return json.loads(dsutrace("list", "--json", "-i", path, "test:count").stdout)[0]["enabled"]

    image = shutil.copy(build.firmware("counter", COUNT=3), work / "image.elf")
    os.setxattr(image, "user.signed-by", b"us")
    dsutrace("enable", "-i", image, "test:count")
    assert is_on(image) and os.getxattr(image, "user.signed-by") == b"us"
    os.link(image, work / "other.elf")
    before = image.read_bytes()
    assert in_shell('ulimit -f 1; "$0" disable -i "$1" "*"', image).returncode == 1 and image.read_bytes() == before
    dsutrace("disable", "-i", image, "test:count")
    assert not is_on(work / "other.elf") and image.samefile(work / "other.elf")
    assert os.getxattr(image, "user.signed-by") == b"us"
    image.chmod(0o4755)
    assert "privileges" in refusal("enable", "-i", image, "test:count")
