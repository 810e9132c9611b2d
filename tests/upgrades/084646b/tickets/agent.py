"""A command that calls no model, so its cases have no cassette."""

import json
import os
import sys
import uuid
from datetime import date

for line in sys.stdin:
    ticket = {"id": str(uuid.uuid4()), "opened": str(date.today())}
    arguments = {"subject": json.loads(line)["input"], "at": os.environ["AGENTBENCH_NOW"]}
    call = {"name": "open_ticket", "arguments": arguments, "result": ticket}
    steps = [{"toolCalls": [call]}, {"content": f"Opened ticket {ticket['id']}."}]
    print(json.dumps({"steps": steps}), flush=True)
