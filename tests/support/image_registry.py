"""An image registry, run as a program on the engine's own loopback.

Every repository holds one image, with a file /greeting that names the repository. A path with
`private` in it needs the login me:hush, and one with `busy` in it is over the rate limit.
"""

import base64
import gzip
import hashlib
import io
import json
import platform
import re
import tarfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOGIN = "Basic " + base64.b64encode(b"me:hush").decode()
MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
BLOBS = {}


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def stored(data, kind):
    BLOBS[digest(data)] = data
    return {
        "mediaType": f"application/vnd.docker.{kind}",
        "size": len(data),
        "digest": digest(data),
    }


def manifest(repository):
    with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w") as tar:
        info = tarfile.TarInfo("greeting")
        info.size = len(repository)
        tar.addfile(info, io.BytesIO(repository.encode()))
    config = {
        "architecture": {"x86_64": "amd64"}.get(platform.machine(), "arm64"),
        "os": "linux",
        "config": {},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer.getvalue())]},
    }
    document = {
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": stored(json.dumps(config).encode(), "container.image.v1+json"),
        "layers": [stored(gzip.compress(layer.getvalue(), mtime=0), "image.rootfs.diff.tar.gzip")],
    }
    return json.dumps(document).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        login = self.headers.get("Authorization")
        found = re.fullmatch(r"/v2/(.+)/(manifests|blobs)/(.+)", self.path)
        allowed = ["Bearer me", *(() if "private" in self.path else ["Bearer anyone"])]
        if self.path.startswith("/token") and login in (LOGIN, None):
            self.answer(200, json.dumps({"token": "me" if login else "anyone"}).encode())
        elif login not in allowed:
            self.refuse(401, "UNAUTHORIZED", "authentication required")
        elif "busy" in self.path:
            self.refuse(429, "TOOMANYREQUESTS", "You have reached your pull rate limit.")
        elif not found:
            self.answer(200, b"{}")
        elif found[2] == "manifests":
            self.answer(200, manifest(found[1]), MANIFEST)
        else:
            self.answer(200, BLOBS[found[3]], "application/octet-stream")

    do_HEAD = do_GET

    def refuse(self, status, code, message):
        self.answer(status, json.dumps({"errors": [{"code": code, "message": message}]}).encode())

    def answer(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest(body))
        self.send_header("Docker-Distribution-API-Version", "registry/2.0")
        if status == 401:
            # As Docker Hub does, it hands a token to anyone, and the token says who that is.
            realm = f"http://{self.headers['Host']}/token"
            self.send_header("WWW-Authenticate", f'Bearer realm="{realm}",service="registry"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
