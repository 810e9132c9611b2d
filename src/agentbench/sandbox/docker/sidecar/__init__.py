"""The program in the second container of each slot, which shares the agent's network and processes.

It relays the gateway, watches the agent's files and ends its processes, so the agent's image needs
no tools of ours and a case costs no Docker API call. It imports little, since the official Python
image has no bytecode and compiles each module anew.
"""
