"""TVM, and anything else built on tvm-ffi."""
