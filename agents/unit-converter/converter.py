"""An agent with no model, to show the `command` adapter: a JSON line in, a JSON line out."""

import json
import re
import sys

METRES = {"cm": 0.01, "m": 1, "km": 1000, "inches": 0.0254, "feet": 0.3048, "miles": 1609.344}
KILOGRAMS = {"g": 0.001, "kg": 1, "ounces": 0.028349523125, "pounds": 0.45359237}


def convert(amount, source, target):
    for units in (METRES, KILOGRAMS):
        if source in units and target in units:
            return round(amount * units[source] / units[target], 2)
    raise ValueError(f"cannot convert {source} to {target}")


def answer(amount, source, target):
    """Two steps, as a model would take them: call the tool, then reply."""
    call = {"name": "convert", "arguments": {"amount": amount, "from": source, "to": target}}
    try:
        call["result"] = convert(amount, source, target)
        content = f"{amount:g} {source} is {call['result']:g} {target}."
    except ValueError as error:
        call |= {"result": str(error), "error": True}
        content = f"Sorry, I {error}."
    return {"steps": [{"toolCalls": [call]}, {"content": content}]}


def main():
    quantity = None  # a process serves one case, so it can simply remember
    for line in sys.stdin:
        question = json.loads(line)["input"].lower()
        if given := re.search(r"(\d+(?:\.\d+)?) ?([a-z]+)", question):
            quantity = float(given[1]), given[2]
        target = re.search(r"\b(?:in|to) ([a-z]+)\W*$", question)
        if quantity and target:
            reply = answer(*quantity, target[1])
        else:
            reply = {"content": 'Ask me something like "What is 5 km in miles?"'}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
