"""Why a library shows only assembly, and the fix."""
