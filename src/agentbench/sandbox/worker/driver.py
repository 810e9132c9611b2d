"""The worker's one link to the drivers, which lie above it and so are imported by name."""

import importlib

_serving = importlib.import_module("...adapters.python.driver.serving", __package__)

encode, preload, serve = _serving.encode, _serving.preload, _serving.serve
