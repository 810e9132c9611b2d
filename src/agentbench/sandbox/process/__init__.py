"""The process runtime: agents run on this machine, in cached environments."""
