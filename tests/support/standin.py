"""Root file systems that stand in for the official Python and Node images.

They are made of this machine's own programs, for an engine that cannot pull.
"""

import io
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

PROGRAMS = ("sh", "cat", "chmod", "env", "ln", "ls", "mkdir", "rm", "sleep", "uname")
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    # OpenSSL looks for its settings where it was installed on this machine. That may be under
    # /root, which is closed to an agent as in the official images, and then Node does not start.
    "OPENSSL_CONF": "/dev/null",
}
_NOT_IN_PYTHON = re.compile(
    r"/(site-packages|dist-packages|__pycache__|test|idlelib|tkinter|config-3[^/]*"
    r"|_tkinter[^/]*|EXTERNALLY-MANAGED)$"
)


class RootFiles:
    """A tar file for `docker import` that begins with a shell and a few tools."""

    def __init__(self, file):
        self.tar = tarfile.open(fileobj=file, mode="w", dereference=True)  # noqa: SIM115
        self._libraries = set()
        for folder in ("tmp", "var/tmp"):
            self._add(folder, type=tarfile.DIRTYPE, mode=0o1777)
        self._add("root", type=tarfile.DIRTYPE, mode=0o700)
        self._add("etc/passwd", b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
        self._add("etc/group", b"root:x:0:\nnogroup:x:65534:\n")
        self._add("etc/os-release", b'ID=debian\nNAME="agentbench test stand-in"\n')
        for name in PROGRAMS:
            self.program(shutil.which(name), f"bin/{name}")
        self.link("usr/bin/env", "/bin/env")

    def program(self, path, name):
        self.tar.add(path, name)
        self.libraries_of(path)

    def libraries_of(self, *paths):
        listing = subprocess.run(["ldd", *paths], capture_output=True, text=True).stdout
        for named, path in re.findall(r"^\t(\S+ => )?(/\S+) \(0x", listing, re.MULTILINE):
            # The loader's path is written in each program; it finds the rest in /usr/lib.
            self.library(path, None if named else path.lstrip("/"))

    def library(self, path, name=None):
        name = name or f"usr/lib/{Path(path).name}"
        if name not in self._libraries:
            self._libraries.add(name)
            self.tar.add(path, name)

    def link(self, name, target):
        self._add(name, type=tarfile.SYMTYPE, linkname=target)

    def _add(self, name, data=b"", **fields):
        info = tarfile.TarInfo(name)
        info.size = len(data)
        for field, value in fields.items():
            setattr(info, field, value)
        self.tar.addfile(info, io.BytesIO(data))


def add_python(files, python):
    """That interpreter, without bytecode, as the official image has none."""
    ask = "import os; print(os.path.dirname(os.__file__))"
    library = Path(subprocess.check_output([python, "-c", ask], text=True).strip())
    name = library.name
    files.program(python, f"usr/local/bin/{name}")
    files.link("usr/local/bin/python3", name)
    files.link("usr/local/bin/python", name)
    files.tar.add(
        library,
        f"usr/local/lib/{name}",
        filter=lambda info: None if _NOT_IN_PYTHON.search(info.name) else info,
    )
    files.libraries_of(*(p for p in library.glob("lib-dynload/*.so") if "_tkinter" not in p.name))
    _add_what_binary_packages_expect(files)


def add_node(files):
    """The `node` and `npm` on PATH."""
    files.program(Path(shutil.which("node")).resolve(), "usr/local/bin/node")
    files.tar.add(Path(shutil.which("npm")).resolve().parents[1], "usr/local/lib/node_modules/npm")
    for name in ("npm", "npx"):
        files.link(f"usr/local/bin/{name}", f"../lib/node_modules/npm/bin/{name}-cli.js")
    _add_what_binary_packages_expect(files)


def _add_what_binary_packages_expect(files):
    known = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True).stdout
    wanted = r"lib(?:stdc\+\+|gcc_s|pthread|dl|rt|util|m|z|resolv|atomic)\.so\.\d+"
    for path in re.findall(rf"^\t{wanted} \(libc6,[^)]*\) => (\S+)", known, re.MULTILINE):
        files.library(path)
    if Path("/usr/share/zoneinfo").is_dir():
        files.tar.add("/usr/share/zoneinfo", "usr/share/zoneinfo", filter=_no_variants)


def _no_variants(info):
    return None if info.name.endswith(("/posix", "/right", "/localtime")) else info
