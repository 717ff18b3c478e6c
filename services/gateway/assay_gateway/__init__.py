"""The engine, and the ways into it: the command line and HTTP."""
