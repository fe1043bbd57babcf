# SPDX-License-Identifier: MIT
"""What releases have written, in formats/. Each sample's NAME.jsonl.xz is what its release printed for it."""
import json
import lzma
import tarfile

from . import ROOT

FORMATS = ROOT / "tests/formats"
SAMPLES = sorted(path.name.removesuffix(".jsonl.xz") for path in FORMATS.glob("*.jsonl.xz"))


def sample(name, folder):
    """The path of a capture, or of a folder that is unpacked into `folder`."""
    if (FORMATS / f"{name}.dsu").exists():
        return FORMATS / f"{name}.dsu"
    with tarfile.open(FORMATS / f"{name}.tar.xz") as archive:
        archive.extractall(folder / name)
        return folder / name / archive.getnames()[0]


def printed_by_its_release(name):
    with lzma.open(FORMATS / f"{name}.jsonl.xz") as lines:
        return [json.loads(line) for line in lines]
