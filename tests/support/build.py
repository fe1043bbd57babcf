# SPDX-License-Identifier: MIT
"""Firmware and host programs for tests, built as a user would build them, each once."""
import functools
import itertools
import os
import subprocess
from pathlib import Path

from . import BUILD, DSU_CC, ROOT

STRICT = ("-Wall", "-Wextra", "-Wshadow", "-Werror")
# A library built with sanitizers needs them in the program too.
SANITIZERS = os.environ.get("DSU_TEST_CFLAGS", "").split()
PRELUDE = "#include <dsu/firmware.h>\n#include <dsutrace/tracepoint.h>\n#include <stdio.h>\n"
OFFLOAD = [BUILD / "examples/offload" / name for name in ("host", "io.elf", "cluster.elf")]


@functools.cache
def sdk_flags(*packages):
    return subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", *packages], text=True,
        env={**os.environ, "PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")}).split()


class Builder:
    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count()
        folder.mkdir()

    def compile(self, compiler, name, *arguments):
        output = self.folder / f"{next(self.numbers)}-{name}"
        subprocess.run([compiler, "-O2", *STRICT, "-o", output, *arguments], check=True)
        return output

    @functools.cache
    def firmware(self, name, *flags, **defines):
        return self.compile(DSU_CC, f"{name}.elf", ROOT / f"tests/firmware/{name}.c", *flags,
                            *(f"-D{key}={value}" for key, value in defines.items()))

    def snippet(self, text, *flags, suffix="c"):
        source = self.folder / f"snippet{next(self.numbers)}.{suffix}"
        source.write_text(PRELUDE + text)
        return self.compile(DSU_CC, "snippet.elf", source, *flags)

    @functools.cache
    def plain(self, name, *flags, compiler="cc"):
        """A program that knows nothing of dsutrace."""
        return self.compile(compiler, Path(name).stem, ROOT / "tests/programs" / name, "-D_GNU_SOURCE", "-pthread",
                            *flags)

    @functools.cache
    def program(self, name, *flags):
        return self.compile("cc", os.path.basename(name), ROOT / f"tests/programs/{name}.c", "-D_GNU_SOURCE",
                            "-pthread", f"-I{ROOT}/kmod", *SANITIZERS, *flags, "-Wl,--as-needed", "-lcmocka",
                            *sdk_flags("dsutrace", "dsutrace-read", "dsutrace-ust"))
