# SPDX-License-Identifier: MIT
"""Writes the metadata of CTF 2 by its specification."""
import json
import re
import uuid
from pathlib import Path

import bt2
import pytest

READS_CTF_2 = bt2.get_maximal_mip_version() > 0
needs_2_1 = pytest.mark.skipif(not READS_CTF_2, reason="Babeltrace 2.0 has no CTF 2")


def integer(bits: int, *roles: str) -> dict:
    return {"type": "fixed-length-unsigned-integer", "length": bits, "alignment": 8, "byte-order": "little-endian",
            **({"roles": roles} if roles else {})}


def structure(**members: dict | str) -> dict:
    return {"type": "structure", "member-classes": [{"name": n, "field-class": c} for n, c in members.items()]}


def text_of(fragments: list[dict]) -> str:
    return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)


def lttng_event_header(id_bits: int, time_bits: int) -> dict:
    """The highest id says that a whole id and a whole time follow."""
    highest = (1 << id_bits) - 1
    short = structure(timestamp={**integer(time_bits, "default-clock-timestamp"), "alignment": 1})
    whole = structure(id=integer(32, "event-record-class-id"), timestamp=integer(64, "default-clock-timestamp"))
    return structure(id=integer(id_bits, "event-record-class-id"), v={
        "type": "variant", "selector-field-location": {"origin": "event-record-header", "path": ["id"]},
        "options": [{"selector-field-ranges": [[0, highest - 1]], "field-class": short},
                    {"selector-field-ranges": [[highest, highest]], "field-class": whole}]})


def describe_as_lttng_2_16(metadata: Path, event: str, payload: dict) -> None:
    """Replaces the metadata of a user-space trace of one kind of event. Its streams are the same in both versions."""
    old = metadata.read_bytes().decode(errors="replace")
    trace, clock = re.findall(r'uuid = "(.*?)"', old)
    seconds, cycles = divmod(int(re.search(r"offset = (\d+)", old)[1]), 10 ** 9)
    is_compact = "event.header := struct event_header_compact" in old
    metadata.write_text(text_of([
        {"type": "preamble", "version": 2, "uuid": list(uuid.UUID(trace).bytes)},
        {"type": "trace-class", "namespace": "lttng.org,2009", "name": "", "uid": trace,
         "environment": {"domain": "ust", "tracer_name": "lttng-ust", "tracer_major": 2, "tracer_minor": 16},
         "packet-header-field-class": structure(
             magic=integer(32, "packet-magic-number"),
             uuid={"type": "static-length-blob", "length": 16, "roles": ["metadata-stream-uuid"]},
             stream_id=integer(32, "data-stream-class-id"), stream_instance_id=integer(64, "data-stream-id"))},
        {"type": "clock-class", "id": "monotonic", "name": "monotonic", "uid": clock, "frequency": 10 ** 9,
         "origin": "unix-epoch", "offset-from-origin": {"seconds": seconds, "cycles": cycles}},
        {"type": "data-stream-class", "default-clock-class-id": "monotonic",
         "event-record-header-field-class": lttng_event_header(*((5, 27) if is_compact else (16, 32))),
         "packet-context-field-class": structure(
             timestamp_begin=integer(64, "default-clock-timestamp"),
             timestamp_end=integer(64, "packet-end-default-clock-timestamp"),
             content_size=integer(64, "packet-content-length"), packet_size=integer(64, "packet-total-length"),
             packet_seq_num=integer(64, "packet-sequence-number"),
             events_discarded=integer(64, "discarded-event-record-counter-snapshot"), cpu_id=integer(32))},
        {"type": "event-record-class", "name": event, "payload-field-class": payload}]))
