"""The places where uv looks for a login, and servers that show every login they are sent."""

import base64
import os
import shlex
from pathlib import Path

from support.project import Project
from support.server import Handler, Request, Server


def basic(user: str, password: str = "") -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def with_login(url: str, login: str) -> str:
    return url.replace("://", f"://{login}@", 1)


class FullHandler(Handler):
    """Also logs the headers of a CONNECT, and takes a POST, whose content becomes the header ":body"."""

    def do_POST(self) -> None:
        self.headers[":body"] = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.do_GET()

    def do_CONNECT(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.owner.requests.append(Request(self.command, self.path, headers))
        super().do_CONNECT()


def in_full(server: Server) -> Server:
    server._listener.RequestHandlerClass = FullHandler
    return server


def certificate_for(project: Project, name: str) -> Path:
    """Makes one for "IP:..." or "DNS:...", has the project trust it alone, and returns it with its key."""
    certificate, key = project.home / "trusted.crt", project.home / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    # uv refuses a server that shows an authority's certificate as its own.
    request += f" -addext subjectAltName={name} -addext basicConstraints=critical,CA:FALSE"
    project.execute("openssl", *request.split(), "-keyout", key, "-out", certificate)
    key.write_text(certificate.read_text() + key.read_text())
    project.env["SSL_CERT_FILE"] = str(certificate)
    return key


def keyring(project: Project, service: str, user: str, password: str) -> None:
    """Puts a `keyring` program on PATH that knows this one login."""
    program = project.home / "bin/keyring"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"""\
#!/bin/sh
case "$*" in
  "get {service} {user}") echo {shlex.quote(password)} ;;
  "get {service} --mode creds") echo {user}; echo {shlex.quote(password)} ;;
  *) exit 1 ;;
esac
""")
    program.chmod(0o755)
    project.env["PATH"] = f"{program.parent}{os.pathsep}{project.env['PATH']}"
