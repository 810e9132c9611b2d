"""What reading an agent's source suggests. The source is never run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentbench.registry.tables.adapter import AdapterType


@dataclass(frozen=True)
class Finding:
    """One thing that may be the agent."""

    framework: AdapterType
    file: Path
    name: str = ""  # empty for a program
    likelihood: int = 0
    example: Any = None  # an input that the source itself gives it
    runs_on_import: int | None = None  # the line where it does

    def adapter(self, relative: str) -> dict[str, Any]:
        """The [adapter] table, where `relative` is the file's path from the agent's folder."""
        if self.file.name == "langgraph.json":
            return {"type": self.framework, "config": relative, "graph_id": self.name}
        if self.framework in ("acp", "command"):
            program = "python" if self.file.suffix == ".py" else "node"
            return {"type": self.framework, "command": [program, relative]}
        return {"type": self.framework, "binding": f"{relative}:{self.name}"}
