"""Convert SmolLM2 or SmolLM3 to llama.cpp's format. Usage: smollm_to_gguf.py FOLDER OUTPUT.gguf Q8_0|BF16

llama.cpp's own converter needs torch, and its conda package leaves it out.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors import deserialize

PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "llama-bpe"}


def read_json(folder, name):
    return json.loads((folder / f"{name}.json").read_bytes())


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, config, folder):
    tokenizer = read_json(folder, "tokenizer")
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    ids |= {added["content"]: added["id"] for added in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) if isinstance(pair, list) else pair for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template = read_json(folder, "tokenizer_config").get("chat_template")
    writer.add_chat_template(template or (folder / "chat_template.jinja").read_text("utf-8"))


def as_float32(tensor):
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if tensor["dtype"] != "BF16":
        sys.exit(f"Expected BF16 weights, and found {tensor['dtype']}.")
    halves = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32)
    return (halves << 16).view(np.float32).reshape(tensor["shape"])


def interleaved(weights, heads):
    """Rotary embeddings pair the two halves of a head in transformers, and neighbouring rows in llama.cpp."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1).transpose(0, 2, 1)
    return weights[rows.ravel()]


def add_weights(writer, config, folder, precision):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    parts = sorted(folder.glob("*.safetensors"))
    for name, tensor in (entry for part in parts for entry in sorted(deserialize(part.read_bytes()))):
        weights = as_float32(tensor)
        if ".q_proj." in name:
            weights = interleaved(weights, config["num_attention_heads"])
        elif ".k_proj." in name:
            weights = interleaved(weights, config["num_key_value_heads"])
        target = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            writer.add_tensor(target, weights)
        else:
            writer.add_tensor(target, gguf.quantize(weights, precision), raw_dtype=precision)


def convert(folder, output, precision):
    config = read_json(folder, "config")
    writer = gguf.GGUFWriter(output, config["model_type"], use_temp_file=True)
    add_shape(writer, config)
    add_tokenizer(writer, config, folder)
    add_weights(writer, config, folder, precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), sys.argv[2], gguf.GGMLQuantizationType[sys.argv[3]])
