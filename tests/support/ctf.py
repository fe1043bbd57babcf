# SPDX-License-Identifier: MIT
"""Writes small CTF traces by the specification, so that a test knows what each byte means."""
import struct

TYPES = "".join(f"typealias integer {{ size = {bits}; align = 8; signed = {signed}; }} := {name}{bits};\n"
                for bits in (8, 16, 32, 64) for name, signed in (("u", "false"), ("s", "true")))
START = "/* CTF 1.8 */\n" + TYPES + """trace { major = 1; minor = 8; byte_order = le;
    packet.header := struct { u32 magic; u32 stream_id; }; };
clock { name = c; freq = 1000000000; absolute = true; uuid = "00000000-0000-0000-0000-000000000001"; };
typealias integer { size = 64; align = 8; signed = false; map = clock.c.value; } := time;
"""
COUNTERS = "u64 events_discarded; u64 packet_seq_num; u32 cpu_id;"
# The sequence lets a test garble a length.
TICK = 'event { name = tick; id = 0; stream_id = 0; fields := struct { u32 n; u32 length; u8 tail[length]; }; };\n'


def metadata(events=TICK, context=COUNTERS, env=""):
    return START + f"""env {{ {env} }};
stream {{ id = 0; event.header := struct {{ u8 id; time timestamp; }};
    packet.context := struct {{ time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
                                {context} }}; }};
{events}"""


def event(time, fields, id=0):
    return struct.pack("<BQ", id, time) + fields


def tick(n, length=0):
    """Its time follows from its number."""
    return event(1000 + 10 * n, struct.pack("<II", n, length))


def counters(sequence, discarded=0, cpu=0):
    return struct.pack("<QQI", discarded, sequence, cpu)


def packet(events, context, late=0):
    """It begins at its first event, and ends `late` after its last."""
    begin, end = (struct.unpack_from("<Q", events[place], 1)[0] for place in (0, -1))
    body = context + b"".join(events)
    bits = 8 * (40 + len(body))
    return struct.pack("<IIQQQQ", 0xc1fc1fc1, 0, begin, end + late, bits, bits) + body


def ticks(packets, each, cpu=0, change=tick):
    """A stream of so many packets, with the numbers from 0 on."""
    return b"".join(packet([change(n) for n in range(each * number, each * (number + 1))], counters(number, cpu=cpu))
                    for number in range(packets))


def write(folder, text, *streams):
    folder.mkdir(parents=True)
    (folder / "metadata").write_text(text)
    for number, stream in enumerate(streams):
        (folder / f"stream{number}").write_bytes(stream)
    return folder
