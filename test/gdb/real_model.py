"""SmolLM2-135M-Instruct, from Hugging Face, as an f16 GGUF file in the cache."""

import json
from pathlib import Path

import gguf
import huggingface_hub
import models
import numpy as np
import safetensors
from packages import CACHE

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The capital of France is"


def _file(name):
    return Path(huggingface_hub.hf_hub_download(REPOSITORY, name))


def _add_tokenizer(writer, config):
    tokenizer = json.loads(_file("tokenizer.json").read_text())
    numbers = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(numbers, key=numbers.get))
    writer.add_token_types(
        [kinds.CONTROL if n in special else kinds.NORMAL for n in range(len(numbers))]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def _convert(path):
    config = json.loads(_file("config.json").read_text())
    layers, width = config["num_hidden_layers"], config["hidden_size"]
    heads = config["num_attention_heads"]
    writer = models.llama_writer(
        path, layers, width, config["intermediate_size"], heads, config["num_key_value_heads"]
    )
    writer.add_rope_freq_base(config["rope_theta"])
    _add_tokenizer(writer, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in safetensors.deserialize(_file("model.safetensors").read_bytes()):
        assert tensor["dtype"] == "BF16"
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        values = bits.view(np.float32).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring channels, where the original pairs a head's two halves.
            halves = values.reshape(-1, 2, width // heads // 2, width)
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = values.astype(np.float16) if values.ndim > 1 else values
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    models.finish(writer)
    return path


def real_model():
    path = CACHE / "smollm2-135m-instruct-f16.gguf"
    if not path.exists():
        _convert(path.with_suffix(".part")).rename(path)
    return path
