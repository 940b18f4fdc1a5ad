"""Reads the objects of TVM up to 0.20, which are built on runtime::Object."""
