# SPDX-License-Identifier: MIT
"""Graphs, plans and firmware for the flat card."""
import re

from .read import dsutrace, refusal

FLAT = "shape=flat"
COMMANDS = {".dot": "taskgraph", ".yaml": "bandwidth"}


def saved(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def header_of(path, text):
    """Saves a graph or a plan, and gives the header that is made of it."""
    dsutrace(COMMANDS[path.suffix], "-o", path.with_suffix(".h"), saved(path, text))
    return path.with_suffix(".h")


def mistake_in(path, text):
    """The line that is named, and the rest of the message."""
    message = refusal(COMMANDS[path.suffix], "-o", path.with_suffix(".h"), saved(path, text))
    found = re.fullmatch(rf"dsutrace: {re.escape(str(path))}:(\d+): (.*)", message)
    assert found and not path.with_suffix(".h").exists(), message
    return int(found[1]), found[2]


def ways_to_save(text):
    return {
        "CRLF": text.replace("\n", "\r\n"),
        "CR": text.replace("\n", "\r"),
        "BOM": "\ufeff" + text,
        "blank lines": "\n\n" + text.replace("\n", "  \n\n"),
        "no-break spaces": text.replace(" ", "\u00a0"),
        "no last newline": text.rstrip(),
    }


def spans(items):
    """Each is its opening event with the `end` cycle added. They nest on a core."""
    found, stacks = [], {}
    for event in items:
        name, _, edge = event["name"].rpartition("__")
        stack = stacks.setdefault((event["source"], name), [])
        if edge == "in":
            stack.append({**event, **event["fields"], "name": name.partition(":")[2]})
            found.append(stack[-1])
        elif edge == "out":
            stack.pop()["end"] = event["cycles"]
    assert not any(stacks.values())
    return found
