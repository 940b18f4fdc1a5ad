"""Tiny random models that the real llama.cpp runs, and faults to plant in them."""

import shutil
import subprocess

import gguf
import numpy as np
from debugger import fixture

WIDTH, HIDDEN, HEADS, VOCABULARY = 256, 512, 4, 288


def _add_byte_tokenizer(writer):
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    kinds = [gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256]
    spare = VOCABULARY - len(tokens)
    writer.add_tokenizer_model("llama")
    writer.add_token_list([*tokens, *(f"word{i}" for i in range(spare))])
    writer.add_token_types([*kinds, *[gguf.TokenType.NORMAL] * spare])
    writer.add_token_scores([0.0] * VOCABULARY)


def layer_shapes(layers, width=WIDTH, hidden=HIDDEN, experts=0):
    """Each weight's name and row-major shape."""
    yield "token_embd", (VOCABULARY, width)
    yield "output_norm", (width,)
    yield "output", (VOCABULARY, width)
    suffix, each = ("_exps", (experts,)) if experts else ("", ())
    for layer in range(layers):
        for part in ("attn_norm", "ffn_norm"):
            yield f"blk.{layer}.{part}", (width,)
        for part in ("attn_q", "attn_k", "attn_v", "attn_output"):
            yield f"blk.{layer}.{part}", (width, width)
        if experts:
            yield f"blk.{layer}.ffn_gate_inp", (experts, width)
        yield f"blk.{layer}.ffn_gate{suffix}", (*each, hidden, width)
        yield f"blk.{layer}.ffn_up{suffix}", (*each, hidden, width)
        yield f"blk.{layer}.ffn_down{suffix}", (*each, width, hidden)


def llama_writer(path, layers, width=WIDTH, hidden=HIDDEN, heads=HEADS, kv_heads=None):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(512)
    writer.add_block_count(layers)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads or heads)
    writer.add_layer_norm_rms_eps(1e-5)
    return writer


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(path, layers=4, experts=0, seed=0):
    random = np.random.default_rng(seed)
    writer = llama_writer(path, layers)
    _add_byte_tokenizer(writer)
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(2)
    for name, shape in layer_shapes(layers, experts=experts):
        values = random.standard_normal(shape, np.float32) / np.float32(shape[-1] ** 0.5)
        if len(shape) == 1:
            values += 1
        is_f32 = len(shape) == 1 or name.endswith("gate_inp")
        writer.add_tensor(f"{name}.weight", values if is_f32 else values.astype(np.float16))
    finish(writer)
    return path


def write_large_model(path, layers):
    """The widths of a 7B model in q4_K and q6_K: 122 MiB a layer. Every row is the same."""
    random = np.random.default_rng(0)
    writer = llama_writer(path, layers, width=4096, hidden=11008, heads=32)
    _add_byte_tokenizer(writer)
    for name, shape in layer_shapes(layers, width=4096, hidden=11008):
        if len(shape) == 1:
            writer.add_tensor(f"{name}.weight", np.ones(shape, np.float32))
            continue
        is_q6 = name.endswith(("attn_v", "ffn_down"))
        kind = gguf.GGMLQuantizationType.Q6_K if is_q6 else gguf.GGMLQuantizationType.Q4_K
        row = random.integers(0, 256, (shape[1] // 256, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8)
        row.view(np.float16)[:, slice(-1, None) if is_q6 else slice(2)] = 1e-5
        writer.add_tensor(f"{name}.weight", np.tile(row.ravel(), (shape[0], 1)), raw_dtype=kind)
    finish(writer)
    return path


def quantize(source, path, kind):
    file_type = gguf.LlamaFileType[f"MOSTLY_{kind}"].value
    subprocess.run(
        [fixture("current", "generate"), "-q", str(file_type), "-o", path, source], check=True
    )
    return path


def weights(path):
    """Each weight as the gguf package decodes it."""
    return {
        tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type)
        for tensor in gguf.GGUFReader(path).tensors
    }


def edited(source, path, edits):
    """A copy of a model. `edits` maps a weight's name to a function that changes it in place."""
    shutil.copy(source, path)
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(path, "r+").tensors}
    for name, edit in edits.items():
        edit(tensors[name])
    return path


def set_element(index, value):
    def edit(tensor):
        tensor.data[index] = value

    return edit


def set_scale(row, block, value):
    """For quantized weights, which llama.cpp refuses to make from non-finite ones."""

    def edit(tensor):
        size = gguf.GGML_QUANT_SIZES[tensor.tensor_type][1]
        at = block * size + (208 if tensor.tensor_type == gguf.GGMLQuantizationType.Q6_K else 0)
        tensor.data[row, at : at + 2] = np.array([value], np.float16).view(np.uint8)

    return edit
