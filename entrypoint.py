#!/usr/local/bin/python -I
"""Starts the GitHub Action. Run it with `python -I`, so that the checkout is not importable."""

import os
import sys
from pathlib import Path

from agentbench.github.main import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], os.environ, sys.stdout, Path(__file__).resolve().parent))
