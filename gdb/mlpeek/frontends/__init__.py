"""The only code that imports a debugger."""
