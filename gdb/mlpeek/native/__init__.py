"""The bindings to libmlpeek.so: the only code that imports ctypes."""
