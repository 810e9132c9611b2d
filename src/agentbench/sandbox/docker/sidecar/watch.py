"""Notices any lasting change to a file system, at the cost of one read for each question.

The kernel queues an inotify event before the call that caused it returns, so once a case has
ended, the queue holds all that it did. Whatever cannot be seen counts as a change.
"""

import ctypes
import os
import struct
import time

# From <sys/inotify.h>.
_MODIFY, _ATTRIB, _CLOSE_WRITE = 0x2, 0x4, 0x8
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x40, 0x80, 0x100, 0x200
_DONT_FOLLOW, _EXCL_UNLINK = 0x2000000, 0x4000000
_NAMES = _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE
_EVERYTHING = _NAMES | _MODIFY | _ATTRIB | _CLOSE_WRITE
_EVENT = struct.Struct("iIII")

_KERNELS_OWN = {b"/proc", b"/sys", b"/dev/pts"}
# The engine mounts each of these by itself, so their folder hears nothing of them.
_MOUNTED_FILES = (b"/etc/hosts", b"/etc/hostname", b"/etc/resolv.conf")
UNSEEN = b"(files that could not be watched)"


class Watch:
    def __init__(self, root: bytes) -> None:
        self._root = root
        self._libc = ctypes.CDLL(None)
        self._events = self._libc.inotify_init1(os.O_NONBLOCK)
        self._paths: dict[int, bytes] = {}
        self._created: set[bytes] = set()
        self._changed = b"" if self._events >= 0 else UNSEEN
        self._since = time.time()

    def start(self, unwatched: set[bytes]) -> None:
        unwatched = unwatched | _KERNELS_OWN
        folders = [b"/"]
        while folders and not self._changed:
            folder = folders.pop()
            try:
                with os.scandir(self._root + folder) as entries:
                    names = [e.name for e in entries if e.is_dir(follow_symlinks=False)]
            except OSError:
                # We are the agent's user: a folder that is closed to us is closed to it.
                if os.access(self._root + folder, os.W_OK | os.X_OK):
                    self._changed = UNSEEN
                continue
            # Writing to /dev/null changes nothing.
            self._add(folder, _NAMES if folder == b"/dev" else _EVERYTHING)
            folders += {os.path.join(folder, name) for name in names} - unwatched
        for path in _MOUNTED_FILES:
            if os.access(self._root + path, os.W_OK):
                self._add(path, _EVERYTHING)

    def changed(self) -> bytes:
        """A path that is not as it was, or nothing. A file that came and went does not count."""
        while not self._changed:
            try:
                events = os.read(self._events, 1 << 16)
            except BlockingIOError:
                break
            offset = 0
            while offset < len(events) and not self._changed:
                watched, mask, _, size = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + size
                self._note(watched, mask, events[offset - size : offset].rstrip(b"\0"))
        return self._changed or min(self._created, default=b"")

    def _add(self, path: bytes, mask: int) -> None:
        mask |= _DONT_FOLLOW | _EXCL_UNLINK
        watched = self._libc.inotify_add_watch(self._events, self._root + path, mask)
        if watched < 0:
            self._changed = UNSEEN
        self._paths[watched] = path

    def _note(self, watched: int, mask: int, name: bytes) -> None:
        if watched not in self._paths:  # the queue overflowed
            self._changed = UNSEEN
            return
        path = os.path.join(self._paths[watched], name) if name else self._paths[watched]
        if mask & _CREATE:
            self._created.add(path)
        elif path in self._created:
            if mask & (_DELETE | _MOVED_FROM):
                self._created.remove(path)
        elif mask != _CLOSE_WRITE or self._was_written(path):
            self._changed = path

    def _was_written(self, path: bytes) -> bool:
        """SQLite opens a database for writing just to read it, and `mmap` writes with no event."""
        try:
            return os.lstat(self._root + path).st_mtime >= self._since - 1
        except OSError:
            return True
