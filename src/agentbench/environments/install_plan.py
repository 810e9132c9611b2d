"""How a project's dependencies are installed, for either sandbox to carry out.

Only outside packages are installed. The project's own are imported from their source, so an edit
to one needs no new install, and no build backend writes beside it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

Command = tuple[str, ...]


@dataclass(frozen=True)
class InstallPlan:
    """The commands run in order, in a copy of the project's root that holds `files`."""

    files: Mapping[Path, bytes]  # by their paths in the repository; some are rewritten
    install: tuple[Command, ...]
    variables: Mapping[str, str] = field(default_factory=dict)
    # These run first, and leave the file `resolved` in the root for `install` to read.
    resolve: tuple[Command, ...] = ()
    resolved: str = ""
    whole_folders: tuple[Path, ...] = ()  # which `resolve` needs with all their source
    work_files: Mapping[str, bytes] = field(default_factory=dict)  # that the commands read
    # What installing the project's own packages would have left, by name.
    site_files: Mapping[str, bytes] = field(default_factory=dict)
    scripts: Mapping[str, bytes] = field(default_factory=dict)
