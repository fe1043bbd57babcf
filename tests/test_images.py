# SPDX-License-Identifier: MIT
"""list, enable and disable on ELF files, and files that are no good."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support import DSU_SIM, ROOT
from support.read import babeltrace_events, check, dsutrace, events, info, merged, refusal


@pytest.fixture
def image(build, work):
    return Path(shutil.copy(build.firmware("counter", COUNT=100, ONE_CORE=1), work / "image.elf"))


def states(image):
    return {tp["name"]: tp["state"] for tp in json.loads(dsutrace("list", "--json", "-i", image).stdout)
            if tp["provider"] == "test"}


def test_list_gives_locations_and_fields(image):
    source = (ROOT / "tests/firmware/counter.c").read_text().splitlines()
    listed = json.loads(dsutrace("list", "--json", "-i", image).stdout)
    count, = [tp for tp in listed if (tp["provider"], tp["event"]) == ("test", "count")]
    assert [(f["name"], f["size"], f["format"]) for f in count["fields"]] == [
        ("n", 4, "dec"), ("inverse", 4, "hex")]
    assert count["locations"]
    for location in count["locations"]:
        assert location["file"].endswith("counter.c")
        assert "dsu_tracepoint(test, count" in source[location["line"] - 1]
    assert "field inverse: hex, 4 bytes" in dsutrace("list", "-i", image).stdout


def test_on_and_off_again_gives_the_same_bytes(image, record):
    original = image.read_bytes()
    image.chmod(0o640)
    with image.open("rb") as held:
        dsutrace("enable", "-i", image, "test:hun*")
        assert held.read() == original, "the file is replaced, not written in place"
    assert states(image) == {"test:count": "off", "test:hundredth": "on"}
    assert image.stat().st_mode & 0o777 == 0o640
    assert [e["name"] for e in events(record(image))] == ["test:hundredth"]
    dsutrace("disable", "-i", image, "*")
    assert image.read_bytes() == original


def test_a_link_to_an_image_stays_a_link(image, work):
    (work / "link.elf").symlink_to(image)
    dsutrace("enable", "-i", work / "link.elf", "test:count")
    assert (work / "link.elf").is_symlink() and states(image)["test:count"] == "on"


def test_record_enables_everything_in_an_image_that_is_all_off(image, host, work):
    original = image.read_bytes()
    assert "all are enabled" in host.dsutrace("record", "--sim", "-o", work / "out", image).err
    assert info(work / "out")["events"] >= 101 and image.read_bytes() == original


def test_a_site_with_unexpected_bytes_is_not_patched(image):
    original = image.read_bytes()
    dsutrace("enable", "-i", image, "test:count")
    changed = [i for i, pair in enumerate(zip(original, image.read_bytes())) if pair[0] != pair[1]]
    spoiled = bytearray(original)
    spoiled[changed[-1]] = 0x13
    image.write_bytes(spoiled)
    assert str(image) in refusal("enable", "-i", image, "test:*")
    assert image.read_bytes() == spoiled


def test_a_pattern_that_matches_nothing_names_the_nearest(image, work):
    original = image.read_bytes()
    for command in (("enable", "-i", image, "test:hundredth", "test:cuont"),
                    ("record", "--sim", "-e", "test:cuont", "-o", work / "out", image)):
        message = refusal(*command)
        assert "test:cuont" in message and "test:count" in message
    assert image.read_bytes() == original and not (work / "out").exists()


@pytest.mark.parametrize("kind, cause", [
    ("text", "ELF"), ("empty", "ELF"), ("cut", "cut short"), ("foreign", "x86-64"),
    ("untraced", "no tracepoints"), ("missing", "No such file"), ("folder", "directory|folder"),
])
def test_a_bad_image_gets_one_message_and_nothing_changes(image, build, work, kind, cause):
    contents = {
        "text": lambda: b"int main;\n", "empty": lambda: b"", "cut": lambda: image.read_bytes()[:5000],
        "foreign": Path("/bin/true").read_bytes,
        "untraced": build.firmware("counter", "-DDSU_TRACE_DISABLE").read_bytes,
    }
    bad = work / "bad.elf"
    if kind in contents:
        bad.write_bytes(contents[kind]())
    elif kind == "folder":
        bad.mkdir()
    before = sorted(os.listdir(work))
    for command in (("list", "-i", bad), ("enable", "-i", bad, "*"),
                    ("record", "--sim", "-o", work / "out", bad)):
        message = refusal(*command)
        assert str(bad) in message and any(word in message for word in cause.split("|")), message
    assert sorted(os.listdir(work)) == before
    assert kind not in contents or bad.read_bytes() == contents[kind]()


def test_an_image_too_large_for_its_cluster(build, host, work):
    image = build.snippet("""DSU_DECLARE_TRACEPOINT(app, e, ())
volatile char large[3 << 20];
int main(void) { dsu_tracepoint(app, e); return large[5]; }""")
    message = refusal("record", "--sim", "-o", work / "out", image)
    assert str(image) in message and "2 MiB" in message and not (work / "out").exists()
    host.run(DSU_SIM, "--memory", "8M", image)


def test_the_library_switches_an_image_in_memory(build, host, image, work):
    host.run(build.program("wrap"), image, "test:count", work / "patched.elf")
    dsutrace("enable", "-i", image, "test:count")
    assert (work / "patched.elf").read_bytes() == image.read_bytes()


LATER = """DSU_DECLARE_TRACEPOINT(app, old, (DSU_DEC_FIELD(int, known)))
DSU_DECLARE_TRACEPOINT(app, new__in, (DSU_STRING_FIELD(const char *, text), DSU_DEC_FIELD(int, novel)))
DSU_DECLARE_TRACEPOINT(app, new__out, ())
__asm__(".pushsection .dsu.tracepoints; .2byte 9, 999; .ascii \\"later\\"; .popsection");
int main(void) {
    for (int n = 0; n < 3; n++) {
        dsu_tracepoint(app, new__in, "text", n); dsu_tracepoint(app, old, n); dsu_tracepoint(app, new__out);
    }
}"""


@pytest.mark.parametrize("declared, later", [(b"\x14novel\0", b"\x94novel\0"), (b"\x14novel\0", b"\x13novel\0"),
                                             (b"new__in\0\2", b"new__in\0\x0b")], ids=["format", "size", "count"])
def test_what_a_later_release_declares_costs_only_its_own_fields(build, record, work, declared, later):
    image, original = work / "later.elf", build.snippet(LATER).read_bytes()
    assert original.count(declared) == 1
    image.write_bytes(original.replace(declared, later))
    dsutrace("enable", "-i", image, "app:*")
    listed = json.loads(dsutrace("list", "--json", "-i", image, "app:*").stdout)
    assert [(tp["event"], tp["state"], len(tp["fields"]), tp.get("opaque")) for tp in listed] == [
        ("new__in", "on", 0, True), ("new__out", "on", 0, None), ("old", "on", 1, None)]

    recording = record(image)
    expected = [event for n in range(3)
                for event in (("app:new__in", {}), ("app:old", {"known": n}), ("app:new__out", {}))]
    assert [(e["name"], e["fields"]) for e in events(recording)] == expected and check(recording)["ok"]
    assert [(e["name"], e["fields"]) for e in babeltrace_events(merged(work / "merged", recording))] == expected
    dsutrace("export", "--format", "chrome", "-o", work / "out.json", recording)
    assert [item["name"] for item in json.loads((work / "out.json").read_text())["traceEvents"]
            if item["ph"] == "X"] == 3 * ["app:new"]


@pytest.mark.parametrize("command", ["list", "enable", "disable"])
def test_an_image_in_the_place_of_a_pattern_is_pointed_to_its_option(work, command):
    (work / "firmware").touch()
    for path in work / "firmware", "missing.elf":
        assert re.search(f"{path}: .* with -i$", refusal(command, path, status=64))
