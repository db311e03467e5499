"""SigLIP's image tower in plain PyTorch: the reference for the model's results, and the peer for its speed.

peer.py MODEL compare BELVEDERE cpu|cuda
peer.py MODEL bench
"""

import json
import statistics
import struct
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn import functional

Weights = dict[str, torch.Tensor]
BATCH = 256


def load(folder: Path) -> Weights:
    data = bytearray((folder / "model.safetensors").read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    weights = {}
    for name, entry in json.loads(data[8:start]).items():
        if name.startswith("vision_model."):
            first, last = entry["data_offsets"]
            values = torch.frombuffer(data, dtype=torch.float32, offset=start + first, count=(last - first) // 4)
            weights[name.removeprefix("vision_model.")] = values.reshape(entry["shape"]).clone()
    for block in range(12):
        for part in ["weight", "bias"]:
            prefix = f"encoder.layers.{block}.self_attn"
            weights[f"{prefix}.qkv.{part}"] = torch.cat([weights.pop(f"{prefix}.{x}_proj.{part}") for x in "qkv"])
    return weights


def embed(weights: Weights, pixels: torch.Tensor) -> torch.Tensor:
    """Unit embeddings of bytes laid out as image, row, column, channel."""

    def linear(x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(x, weights[f"{name}.weight"].flatten(1), weights[f"{name}.bias"])

    def norm(x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.layer_norm(x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"], 1e-6)

    def mlp(x: torch.Tensor, name: str) -> torch.Tensor:
        return linear(functional.gelu(linear(x, f"{name}.mlp.fc1"), approximate="tanh"), f"{name}.mlp.fc2")

    def attend(*parts: torch.Tensor) -> torch.Tensor:
        heads = [part.unflatten(-1, (-1, 64)).transpose(1, 2) for part in parts]
        return functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)

    positions = weights["embeddings.position_embedding.weight"]
    patches = pixels.reshape(-1, 14, 16, 14, 16, 3).permute(0, 1, 3, 5, 2, 4).reshape(-1, 196, 768)
    x = linear((patches / 127.5 - 1).to(positions.dtype), "embeddings.patch_embedding") + positions
    for index in range(12):
        block = f"encoder.layers.{index}"
        qkv = linear(norm(x, f"{block}.layer_norm1"), f"{block}.self_attn.qkv")
        x = x + linear(attend(*qkv.chunk(3, -1)), f"{block}.self_attn.out_proj")
        x = x + mlp(norm(x, f"{block}.layer_norm2"), block)
    x = norm(x, "post_layernorm")
    inputs = [weights["head.probe"].expand(len(x), -1, -1), x, x]
    matrices, biases = (weights[f"head.attention.in_proj_{part}"].chunk(3) for part in ["weight", "bias"])
    x = linear(attend(*map(functional.linear, inputs, matrices, biases)), "head.attention.out_proj")
    return functional.normalize((x + mlp(norm(x, "head.layernorm"), "head"))[:, 0].float())


def write_png(path: Path, image: torch.Tensor) -> None:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + bytes(row) for row in image.flatten(1).tolist())
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 224, 224, 8, 2, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))


def compare(folder: Path, binary: str, device: str) -> None:
    torch.manual_seed(0)
    images = (torch.rand(5, 224, 224, 3) * 100 + torch.rand(5, 1, 1, 3) * 155).to(torch.uint8)
    paths = [folder / f"{index}.png" for index in range(len(images))]
    for index, path in enumerate(paths):
        write_png(path, images[index])
    flags = ["--require-gpu"] if device == "cuda" else ["--precision", "f32"]
    out = subprocess.check_output([binary, "score", *paths, "--model", folder, "--embedding", *flags])
    ours = torch.tensor([json.loads(line)["embedding"] for line in out.splitlines()])
    cosines = ours @ embed(load(folder), images).T
    # Each image must also be nearer to itself than to the others, or the comparison would prove nothing.
    same, other = cosines.diag().min().item(), cosines.fill_diagonal_(-1).max().item()
    detail = f"cosine {same:.6f}; between different images at most {other:.4f}"
    print(
        json.dumps({"name": f"model on {device} against PyTorch", "passed": other < 0.9999 <= same, "detail": detail})
    )


def rate(model: Callable[[torch.Tensor], torch.Tensor]) -> float:
    images = torch.randint(256, (BATCH, 224, 224, 3), dtype=torch.uint8, device="cuda")
    rates = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(8):
            model(images).cpu()
        rates.append(8 * BATCH / (time.perf_counter() - start))
    return statistics.median(rates[3:])


def bench(folder: Path) -> None:
    weights = {name: tensor.to("cuda", torch.bfloat16) for name, tensor in load(folder).items()}

    def model(images: torch.Tensor) -> torch.Tensor:
        return embed(weights, images)

    for name, variant in [("eager", model), ("torch.compile", torch.compile(model, mode="reduce-overhead"))]:
        result = {"name": f"{name}, bf16", "median": rate(variant), "unit": "images/s"}
        print(json.dumps({"torch": torch.__version__, "results": [result]}), flush=True)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    if sys.argv[2] == "compare":
        compare(Path(sys.argv[1]), sys.argv[3], sys.argv[4])
    else:
        bench(Path(sys.argv[1]))
