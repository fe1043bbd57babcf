# SPDX-License-Identifier: MIT
"""Firefox, driven through its own Marionette protocol, since Debian 12 has no geckodriver."""
import itertools
import json
import shutil
import socket
import urllib.parse

from . import PATIENCE_S, wait_until
from .viewer import SETTLED

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
# It resolves no name, and all that is not for 127.0.0.1 goes to a proxy's port of ours on which nothing listens.
OFFLINE = {
    "network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 1, "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_remote_dns": True, "network.proxy.socks5_remote_dns": True,
    "network.proxy.failover_direct": False, "network.proxy.allow_bypass": False,
    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False, "datareporting.policy.dataSubmissionEnabled": False, "dom.push.enabled": False,
    "extensions.update.enabled": False, "extensions.getAddons.cache.enabled": False,
    "media.gmp-manager.updateEnabled": False, "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "", "browser.newtabpage.enabled": False, "browser.startup.page": 0,
}
PAGE_ERRORS = """return Services.console.getMessageArray()
    .filter(message => message instanceof Ci.nsIScriptError && message.sourceName.startsWith('http:') &&
        !(message.flags & (message.warningFlag | message.infoFlag)))
    .map(message => `${message.sourceName}:${message.lineNumber}: ${message.errorMessage}`)"""


class Firefox:
    def __init__(self, host, folder):
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        assert program, "firefox-esr is not installed"
        self.dead_end = socket.socket()
        self.dead_end.bind(("127.0.0.1", 0))
        settings = OFFLINE | {"marionette.port": 0, "network.proxy.socks_port": self.dead_end.getsockname()[1]}
        folder.mkdir()
        (folder / "user.js").write_text("".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
                                                for name, value in settings.items()))
        self.process = host.spawn("env", "-i", "PATH=/usr/bin:/bin", f"HOME={folder}", f"TMPDIR={folder}",
                                  "MOZ_DISABLE_NONLOCAL_CONNECTIONS=1", "MOZ_CRASHREPORTER_DISABLE=1",
                                  "MOZ_REMOTE_ALLOW_SYSTEM_ACCESS=1", program, "--headless", "--marionette",
                                  "--no-remote", "--profile", folder)
        port = folder / "MarionetteActivePort"
        wait_until(lambda: port.exists() and port.read_text() or not self.process.running(), "Firefox")
        assert self.process.running(), self.process.err
        self.connection = socket.create_connection(("127.0.0.1", int(port.read_text())), 2 * PATIENCE_S)
        self.answers, self.numbers = self.connection.makefile("rb"), itertools.count()
        self.receive()
        self.command("WebDriver:NewSession")
        self.command("WebDriver:SetTimeouts", script=1000 * PATIENCE_S)
        self.command("WebDriver:SetWindowRect", width=1366, height=768)

    def receive(self):
        """A message is its length in decimal, a colon, and JSON."""
        digits = b""
        while (character := self.answers.read(1)) != b":":
            assert character, f"Firefox has hung up\n{self.process.err}"
            digits += character
        return json.loads(self.answers.read(int(digits)))

    def command(self, command, **parameters):
        message = json.dumps([0, next(self.numbers), command, parameters])
        self.connection.sendall(f"{len(message)}:{message}".encode())
        _, _, error, result = self.receive()
        assert not error, (command, parameters, error["message"])
        return result.get("value") if isinstance(result, dict) else result

    def close(self):
        self.command("Marionette:Quit")
        self.process.wait(None)
        for each in (self.answers, self.connection, self.dead_end):
            each.close()

    def run(self, script, *arguments):
        return self.command("WebDriver:ExecuteScript", script=script, args=arguments)

    def settle(self):
        self.command("WebDriver:ExecuteAsyncScript", script=SETTLED, args=[])
        return self

    def open(self, url):
        self.command("WebDriver:Navigate", url=url)
        return self.settle()

    def find(self, selector):
        return self.command("WebDriver:FindElement", using="css selector", value=selector)

    def click(self, selector):
        self.command("WebDriver:ElementClick", id=self.find(selector)[ELEMENT])
        return self.settle()

    def click_at(self, x, y):
        steps = [{"type": "pointerMove", "x": int(x), "y": int(y)}, {"type": "pointerDown", "button": 0},
                 {"type": "pointerUp", "button": 0}]
        self.command("WebDriver:PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])
        return self.settle()

    def type(self, selector, *keys):
        self.command("WebDriver:ElementSendKeys", id=self.find(selector)[ELEMENT], text="".join(keys))
        return self.settle()

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(found => found.textContent)", selector)

    def place(self, key):
        """What the page's address says by now, or None."""
        values = urllib.parse.parse_qs(self.run("return location.hash.slice(1)"))
        return json.loads(values[key][0]) if key in values else None

    def errors(self):
        """What the page has thrown, or has been forbidden, since it was opened."""
        self.command("Marionette:SetContext", value="chrome")
        found = self.run(PAGE_ERRORS)
        self.command("Marionette:SetContext", value="content")
        return found
