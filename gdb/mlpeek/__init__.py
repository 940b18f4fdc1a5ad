"""mlpeek: tensors in a debugger. docs/architecture.md explains the layers."""
