# SPDX-License-Identifier: MIT
"""Runs programs in the guest for the host: a request and an answer, each a line of JSON."""
import base64
import json
import os
import subprocess
import tty

children = {}


def spawn(argv, out, err, user):
    identity = {"user": user[0], "group": user[0], "extra_groups": user[1:]} if user else {}
    with open(out, "wb") as stdout, open(err, "wb") as stderr:
        child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr,
                                 start_new_session=True, **identity)
    children[child.pid] = child
    return child.pid


def wait(pid, timeout):
    try:
        return children[pid].wait(timeout)
    except subprocess.TimeoutExpired:
        return None


def read(path):
    with open(path) as file:
        return file.read()


def download(path):
    with open(path, "rb") as file:
        return base64.b64encode(file.read()).decode()


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


REQUESTS = {"spawn": spawn, "wait": wait, "read": read, "write": write, "kill": os.kill,
            "download": download, "exists": os.path.exists, "list": os.listdir}


def serve():
    port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
    tty.setraw(port)
    with open(port, "w", buffering=1) as answers, open(os.dup(port)) as requests:
        print("{}", file=answers)
        for line in requests:
            name, *arguments = json.loads(line)
            try:
                answer = {"result": REQUESTS[name](*arguments)}
            except OSError as error:
                answer = {"errno": error.errno}
            print(json.dumps(answer), file=answers)


os.umask(0)
serve()
