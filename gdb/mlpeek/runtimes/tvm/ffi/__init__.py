"""The object system of tvm-ffi, which TVM has used since 0.22."""
