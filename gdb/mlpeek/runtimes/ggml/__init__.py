"""ggml and llama.cpp."""
