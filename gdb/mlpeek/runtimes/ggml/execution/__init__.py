"""A graph as it runs: how far it has come, which values survive, and why one is bad."""
