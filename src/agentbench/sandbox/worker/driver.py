"""The worker's one link to the drivers, which lie above it and so are imported by name."""

import importlib

_main = importlib.import_module("...adapters.python.driver.main", __package__)

encode, preload, serve = _main.encode, _main.preload, _main.serve
