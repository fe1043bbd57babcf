# SPDX-License-Identifier: MIT
"""The examples in the manual."""
import re

from . import ROOT


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.M | re.S)
