"""`python start.py MODULE ARGUMENT...` calls `main` of a module in this folder.

agentbench's own folder becomes a private package and stays off `sys.path`, so that its files
neither hide an agent's modules nor are hidden by them.
"""

import importlib
import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):
        sys.exit("agents need Python 3.9 or later, and this is " + sys.version.split()[0])
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry not in (folder, os.path.realpath(folder))]
    package = sys.modules.setdefault("_agentbench", type(sys)("_agentbench"))
    package.__path__ = [os.path.dirname(os.path.dirname(folder))]
    module, arguments = sys.argv[1], sys.argv[2:]
    del sys.argv[1:]  # an agent may parse them on import
    importlib.import_module("_agentbench.sandbox.worker." + module).main(*arguments)
