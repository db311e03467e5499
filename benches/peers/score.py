"""One peer's rate on SigLIP's image tower, at the best of its settings: one image or twelve at a time on all
threads, or an image for each thread.

python -m peers.score MODEL CACHE prepare|ort-f32|ort-int8|openvino|openvino-f32|torch
"""

import functools
import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
    from onnxruntime.transformers import optimizer

    cache.mkdir(parents=True, exist_ok=True)
    example, axes = (torch.zeros(2, 3, 224, 224),), {"pixels": {0: "batch"}}
    torch.onnx.export(
        tower(model), example, cache / "f32.onnx", input_names=["pixels"], dynamic_axes=axes, dynamo=False
    )
    # Its own optimiser fuses attention, GELU and layer norms.
    fused = optimizer.optimize_model(str(cache / "f32.onnx"), "clip", num_heads=12, hidden_size=768, opt_level=0)
    fused.save_model_to_file(str(cache / "f32-fused.onnx"))
    for variant in ["-fused", ""]:
        quantize_dynamic(
            cache / f"f32{variant}.onnx",
            cache / "partial.onnx",
            op_types_to_quantize=["Attention", "MatMul"],
            per_channel=True,
            reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),
            weight_type=QuantType.QInt8,
            extra_options={"DefaultTensorType": 1},
        )
        (cache / "partial.onnx").rename(cache / f"int8{variant}.onnx")


def settings(peer: str, model: str, cache: Path) -> Iterator[tuple[Run, int, int]]:
    """Each way to run the peer, with its batch size and how many callers it has at once."""
    ways = [(1, 1), (IMAGES, 1), (1, THREADS)]
    if peer.startswith("ort-"):
        import onnxruntime

        for variant, (batch, callers) in itertools.product(["", "-fused"], ways):
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = THREADS // callers
            session = onnxruntime.InferenceSession(cache / f"{peer.removeprefix('ort-')}{variant}.onnx", options)
            yield (
                functools.partial(lambda session, pixels: session.run(None, {"pixels": pixels}), session),
                batch,
                callers,
            )
    elif peer.startswith("openvino"):
        import openvino

        core, exact = openvino.Core(), {"INFERENCE_PRECISION_HINT": "f32"} if peer.endswith("f32") else {}
        for batch, callers in ways:
            network = core.read_model(cache / "f32.onnx")
            network.reshape([batch, 3, 224, 224])
            compiled = core.compile_model(network, "CPU", {"NUM_STREAMS": str(callers), **exact})
            yield (
                functools.partial(lambda net, pixels: net.create_infer_request().infer(pixels), compiled),
                batch,
                callers,
            )
    else:
        import torch

        module = torch.inference_mode()(tower(model))
        for batch, callers in ways:
            torch.set_num_threads(THREADS // callers)
            yield lambda pixels: module(torch.from_numpy(pixels)), batch, callers


def rate(run: Run, batch: int, callers: int) -> float:
    pixels = numpy.random.default_rng(0).uniform(-1, 1, (batch, 3, 224, 224)).astype(numpy.float32)
    calls = max(IMAGES // batch, 2 * callers * (batch == 1))
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(run, [pixels] * callers))
        start = time.perf_counter()
        list(pool.map(run, [pixels] * calls))
    return calls * batch / (time.perf_counter() - start)


def main(model: str, cache: Path, peer: str) -> None:
    if peer == "prepare":
        return prepare(model, cache)
    rates = [rate(*setting) for setting in settings(peer, model, cache)]
    print(json.dumps({"settings": rates, "results": [{"median": max(rates)}]}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
