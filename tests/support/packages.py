"""Tiny third-party packages, so that the real uv and npm install something with no network."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def write_wheel(folder, name, version):
    """Its module has the attribute VERSION."""
    info = f"{name}-{version}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = {version!r}\n")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/RECORD", "")


def write_tarball(folder, name, version):
    """An npm package that exports its version and has a program of its name."""
    package = {"name": name, "version": version, "bin": {name: "cli.js"}}
    files = {
        "package.json": json.dumps(package),
        "index.js": f"exports.version = {version!r};",
        "cli.js": f"#!/usr/bin/env node\nconsole.log(JSON.stringify({{content: {version!r}}}));",
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}.tgz"
    with tarfile.open(path, "w:gz") as archive:
        for file, text in files.items():
            entry = tarfile.TarInfo(f"package/{file}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


class NpmRegistry(ThreadingHTTPServer):
    """Serves the given versions of one package on loopback."""

    def __init__(self, folder, name, *versions):
        super().__init__(("127.0.0.1", 0), partial(_Quiet, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}/"
        listing = {"name": name, "dist-tags": {"latest": versions[-1]}, "versions": {}}
        for version in versions:
            path = write_tarball(folder, name, version)
            digest = base64.b64encode(hashlib.sha512(path.read_bytes()).digest()).decode()
            listing["versions"][version] = {
                "name": name,
                "version": version,
                "bin": {name: "cli.js"},
                "dist": {"tarball": self.url + path.name, "integrity": f"sha512-{digest}"},
            }
        (folder / name).write_text(json.dumps(listing))
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass
