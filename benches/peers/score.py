"""One peer's rate on SigLIP's image tower, at the better of two batch sizes.

python -m peers.score MODEL CACHE prepare|ort-f32|ort-int8|openvino|openvino-f32|torch
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

Run = Callable[[Any], Any]
IMAGES = 12
THREADS = len(os.sched_getaffinity(0))


def tower(model: str) -> Any:
    import torch
    from transformers import SiglipVisionModel

    torch.set_grad_enabled(False)
    torch.set_num_threads(THREADS)
    return SiglipVisionModel.from_pretrained(model).eval()


def prepare(model: str, cache: Path) -> None:
    """Exports the tower to ONNX, and quantises its matrix products as ONNX Runtime recommends for this processor."""
    if (cache / "int8.onnx").exists():
        return
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    cache.mkdir(parents=True, exist_ok=True)
    example, axes = (torch.zeros(2, 3, 224, 224),), {"pixels": {0: "batch"}}
    torch.onnx.export(tower(model), example, cache / "f32.onnx", input_names=["pixels"], dynamic_axes=axes, dynamo=False)
    quantize_dynamic(
        cache / "f32.onnx",
        cache / "partial.onnx",
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),
        weight_type=QuantType.QInt8,
    )
    (cache / "partial.onnx").rename(cache / "int8.onnx")


def load(peer: str, model: str, cache: Path) -> Run:
    if peer.startswith("ort-"):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(cache / f"{peer.removeprefix('ort-')}.onnx", options)
        return lambda pixels: session.run(None, {"pixels": pixels})
    if peer.startswith("openvino"):
        import openvino

        exact = {"INFERENCE_PRECISION_HINT": "f32"} if peer.endswith("f32") else {}
        compiled = openvino.Core().compile_model(cache / "f32.onnx", "CPU", {"INFERENCE_NUM_THREADS": THREADS, **exact})
        return lambda pixels: compiled(pixels)
    import torch

    module = tower(model)
    return lambda pixels: module(torch.from_numpy(pixels))


def rate(run: Run, batch: int) -> float:
    pixels = numpy.random.default_rng(0).uniform(-1, 1, (batch, 3, 224, 224)).astype(numpy.float32)
    run(pixels)
    start = time.perf_counter()
    for _ in range(IMAGES // batch):
        run(pixels)
    return IMAGES / (time.perf_counter() - start)


def main(model: str, cache: Path, peer: str) -> None:
    if peer == "prepare":
        return prepare(model, cache)
    run = load(peer, model, cache)
    print(json.dumps({"results": [{"median": max(rate(run, batch) for batch in [1, IMAGES])}]}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
