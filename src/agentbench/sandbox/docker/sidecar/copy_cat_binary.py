"""Writes a tar file of `cat` and the libraries it runs on, for an image that has no programs."""

import os
import subprocess
import sys
import tarfile

from .wire import CAT_FOLDER

if __name__ == "__main__":
    maps = subprocess.check_output(["/bin/cat", "/proc/self/maps"], env={}, text=True)
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as tar:
        for path in sorted({word for word in maps.split() if word.startswith("/")}):
            name = os.path.basename(path)
            tar.add(path, f"{CAT_FOLDER}/{'loader' if name.startswith('ld') else name}")
