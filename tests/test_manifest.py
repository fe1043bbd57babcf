# SPDX-License-Identifier: MIT
"""A recording's folder: who may have it, and the manifest that proves it whole."""
import json
import os
import shutil
import signal
import stat

import pytest

from support import DSUTRACE, wait_until
from support.build import OFFLOAD
from support.read import check, dsutrace, faults, info

MANIFEST = "dsutrace.manifest"


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_damaged(folder, *words):
    report = check(folder, status=1)
    assert "damage" in faults(report) and any(all(str(word) in finding["text"] for word in words)
                                              for finding in report["findings"]), report
    assert not info(folder, status=3)["complete"]


def test_the_manifest_lists_each_part_with_its_size_and_counts(family, build):
    family.record("3(4)", "--sim", build.firmware("counter", COUNT=3))
    lines = [json.loads(line) for line in (family.folder / MANIFEST).read_text().splitlines()]
    ends = {line["end"]: (line["size"], line["events"]) for line in lines if "end" in line}
    assert ends == {path.name: (path.stat().st_size, info(path)["events"]) for path in family.folder.glob("*.dsu")}
    assert len(ends) == 3 and "sealed" in lines[-1]


@pytest.mark.parametrize("harm, words", [
    (lambda part, other: part.unlink(), "is missing"),
    (lambda part, other: part.write_bytes(b""), "has 0 bytes"),
    (lambda part, other: shutil.copy(other, part), "was recorded with")])
def test_a_part_that_is_gone_or_another_fails_the_check(family, harm, words):
    family.record("3(4)")
    other, part = sorted(family.folder.glob("*.dsu"), key=lambda path: info(path)["events"])
    harm(part, other)
    assert_damaged(family.folder, part.name, words)
    assert check(other)["ok"]


def test_a_manifest_that_is_cut_or_changed_anywhere_is_not_sealed(family):
    family.record("3(4)")
    path = family.folder / MANIFEST
    whole = path.read_bytes()
    lines = whole.splitlines(keepends=True)
    for text in [b"", whole[:-1], whole + b"x\n", b"\xff" * 99, whole.replace(b'"lost":0', b'"lost":1'),
                 *(b"".join(lines[:i] + lines[i + 1:]) for i in range(len(lines)))]:
        path.write_bytes(text)
        assert_damaged(family.folder, "not sealed")
    path.write_bytes(whole.replace(b'"recording":2', b'"recording":99'))
    assert_damaged(family.folder, "update dsutrace")


def test_a_killed_recorder_leaves_an_unfinished_recording_though_each_capture_is_whole(family):
    recorder = family.spawn("(4)" + "." * 5000, through=("sh", "-c", '"$@"; true', "-"))
    family.wait_for_calls(4)
    wait_until(lambda: '"events":8' in (family.folder / MANIFEST).read_text(), "a part")
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.wait(None)
    assert_damaged(family.folder, "unfinished")


def rank(number, ranks, local_ranks, job="one"):
    return ("env", f"PMIX_NAMESPACE={job}",
            f"PMI_RANK={number}", f"PMI_SIZE={ranks}", f"MPI_LOCALRANKID={number % local_ranks}",
            f"MPI_LOCALNRANKS={local_ranks}", DSUTRACE, "record", "-t", "posixio")


def test_a_job_needs_the_ranks_that_were_recorded(host, work):
    job = work / "job"
    for number in 0, 2:
        host.run(*rank(number, 4, 4), "-o", job, "--", "true")
    assert check(job)["ok"]
    shutil.rmtree(job / "rank0")
    assert_damaged(job, "1 of the job's 2")
    assert check(job / "rank2")["ok"]


def test_no_copy_or_other_job_stands_in_for_a_rank(host, work):
    for job in "one", "two":
        for number in 1, 0:
            host.run(*rank(number, 2, 2, job), "-o", work / job, "--", "true")
    before = contents(work / "one")
    assert "another job" in host.run(*rank(2, 3, 3, "three"), "-o", work / "one", "--", "true", status=1).err
    assert contents(work / "one") == before
    for stand_in, words in ("one/rank0", "1 of the job's 2"), ("two/rank1", "different jobs"):
        shutil.rmtree(work / "one/rank1")
        shutil.copytree(work / stand_in, work / "one/rank1")
        assert_damaged(work / "one", words)


def test_without_its_manifest_a_folder_is_read_but_not_called_whole(family):
    family.record("3(4)")
    assert check(*family.folder.iterdir())["findings"] == []
    (family.folder / MANIFEST).unlink()
    assert [finding["kind"] for finding in check(family.folder)["findings"]] == ["unproved"]
    (family.folder / MANIFEST).symlink_to("nowhere")
    assert_damaged(family.folder, MANIFEST)


def test_every_share_of_a_small_size_limit_is_used(family, build):
    family.record("90000" + "." * 5000, "--sim", "--sim", "--max-size", "128K", "--kill", "-e", "test:count",
                  build.firmware("counter"))
    parts = list(family.folder.iterdir())
    assert 30 << 10 < max(part.stat().st_size for part in parts) and sum(p.stat().st_size for p in parts) <= 128 << 10
    assert check(family.folder)["ok"] and info(family.folder)["skipped"] > 0


def test_a_job_on_several_disks_needs_those_of_every_host(host, work):
    for number in range(4):
        host.run(*rank(number, 4, 2), "-o", work / f"host{number // 2}", "--", "true")
    assert_damaged(work / "host0", "2 of the job's 4")
    assert check(*work.glob("host?/rank*"))["ok"]


def test_overwrite_replaces_all_ranks_of_a_larger_job(host, work):
    for ranks in 3, 2:
        for number in reversed(range(ranks)):
            host.run(*rank(number, ranks, ranks), "--overwrite", "-o", work / "job", "--", "true")
    assert sorted(os.listdir(work / "job")) == ["rank0", "rank1"] and check(work / "job")["ok"]


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_of_recorders_that_start_together_only_one_gets_the_folder(host, work, options):
    recorders = [host.spawn(DSUTRACE, "record", "-t", "posixio", *options, "-o", work / "run", "--", "sh", "-c",
                            f"until [ -e {work}/end ]; do sleep .02; done") for _ in range(4)]
    wait_until(lambda: sum(recorder.running() for recorder in recorders) == 1, "three refusals")
    (work / "end").touch()
    assert sorted(recorder.wait(None).status for recorder in recorders) == [0, 1, 1, 1]
    assert len(list(work.glob("run/dash-*.dsu"))) == 1 and check(work / "run")["ok"]


def test_overwrite_replaces_a_recording_and_nothing_else(family, host, work):
    run = work / "run"
    family.record("3(4)", folder=run)
    assert "--overwrite" in family.record("1", folder=run, status=1).err
    for name in "notes.txt", "kept.dsu", "lttng/notes.txt":
        (run / name).parent.mkdir(exist_ok=True)
        shutil.copy(next(run.glob("*family*.dsu")), run / name)
        before = contents(run)
        assert name.split("/")[0] in family.record("1", "--overwrite", folder=run, status=1).err
        assert contents(run) == before
        (run / name).unlink()
    before = contents(run)
    host.dsutrace("record", "--sim", "--overwrite", "-o", run, "--", work / "absent", status=1)
    assert contents(run) == before
    family.record("1", "--overwrite", folder=run)
    assert check(run)["events"] == 2 and len(os.listdir(run)) == 2
    (run / MANIFEST).unlink()
    shutil.copy(next(run.iterdir()), run / "kept.dsu")
    assert "kept.dsu" in family.record("2", "--overwrite", folder=run, status=1).err
    (run / "kept.dsu").unlink()
    family.record("2", "--overwrite", folder=run)
    assert check(run)["events"] == 4


def test_a_failed_start_leaves_nothing(host, work, ticker):
    (work / "here").mkdir()
    inside = ("env", "-C", work / "here", f"TMPDIR={work}/here", DSUTRACE, "record")
    for arguments in [("--sim", "-o", "a/b/run", "--", "./absent"), ("-t", "posixio", "-o", "run/", "--", "./absent"),
                      ("-t", "absent", "--", "true"), ("--sim", "-e", "absent:*", ticker)]:
        host.run(*inside, *arguments, status=1)
        assert os.listdir(work / "here") == []


def test_without_a_name_each_recording_gets_its_own(host, work):
    (work / "here").mkdir()
    said = [host.run("env", "-C", work / "here", DSUTRACE, "record", "-t", "posixio", "--", "true").err for _ in "ab"]
    folders = sorted((work / "here").iterdir())
    assert len(folders) == 2
    for folder, message in zip(folders, said):
        assert f"print {folder.name} " in message and check(folder)["ok"]


def modes(folder):
    return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in [folder, *folder.rglob("*")]}


def test_lttng_s_files_are_parts_too_and_all_are_private(host, work):
    run = work / "run"
    host.run("sh", "-c", 'umask 0; exec "$@"', "-", DSUTRACE, "record", "--sim", "-t", "stdio", "-u", "dsu_queue:*",
             "-o", run, "--", *OFFLOAD)
    metadata, = run.glob("lttng/**/metadata")
    assert modes(run) == {(True, 0o700), (False, 0o600)} and check(run)["ok"]
    stream = max(run.glob("lttng/**/dsutrace_*"), key=lambda path: path.stat().st_size)
    whole = stream.read_bytes()
    stream.write_bytes(whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
    assert_damaged(run, stream.name, "has changed")
    index = stream.parent / f"index/{stream.name}.idx"
    index.unlink()
    os.mkfifo(index)
    assert_damaged(run, index.name, "is damaged")
    stream.unlink()
    assert_damaged(run, stream.name, "is missing")
    os.truncate(metadata, 2048)
    assert_damaged(run, "metadata", "2048 bytes")
    shutil.rmtree(run / "lttng")
    assert "lttng" in dsutrace("print", run, status=3).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_under_sudo_the_recording_is_the_user_s(host, work):
    host.run("env", "SUDO_UID=1234", "SUDO_GID=567", DSUTRACE, "record", "-t", "posixio", "-o", work / "run", "--",
             "true")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in [work / "run", *work.glob("run/*")]} == {(1234, 567)}
