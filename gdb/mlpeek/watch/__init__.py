"""Catches and traces: what to do as each node is computed."""
