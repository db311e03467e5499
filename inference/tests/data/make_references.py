"""Writes references.safetensors: what transformers and timm compute for the inputs of tests/references.rs.

pip install torch transformers timm sentencepiece protobuf
python inference/tests/data/make_references.py
"""

import json
from pathlib import Path

import timm
import torch
from safetensors.torch import save_file
from transformers import SiglipModel, SiglipTokenizer, ViTForImageClassification

SIGLIP = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
TRANSFORMERS_VIT = "google/vit-base-patch16-224"
TIMM_VIT = "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"
HERE = Path(__file__).parent


def pictures() -> torch.Tensor:
    """A gradient, a chequerboard and rings, in 0..1. `pattern` in tests/common/mod.rs draws the same."""
    y, x = torch.meshgrid(torch.arange(224), torch.arange(224), indexing="ij")
    square = (x // 28 + y // 16) % 2
    radius = (x - 90) ** 2 + (y - 130) ** 2
    patterns = [
        [x, y, 255 - (x + y) // 2],
        [40 + 200 * square, 200 - 150 * square, y],
        [radius // 16 % 256, radius // 64 % 256, x ^ y],
    ]
    return torch.stack([torch.stack(channels) for channels in patterns]) / 255


def unit(vectors: torch.Tensor) -> torch.Tensor:
    return vectors / vectors.norm(dim=-1, keepdim=True)


def main() -> None:
    torch.set_grad_enabled(False)
    pixels = (pictures() - 0.5) / 0.5
    references = {}

    siglip = SiglipModel.from_pretrained(SIGLIP, revision=REVISION)
    tokenizer = SiglipTokenizer.from_pretrained(SIGLIP, revision=REVISION)
    texts = json.loads((HERE / "texts.json").read_text())
    ids = tokenizer(texts, padding="max_length", truncation=True, return_tensors="pt").input_ids
    references["siglip.images"] = unit(siglip.vision_model(pixels).pooler_output)
    references["siglip.texts"] = unit(siglip.text_model(ids).pooler_output)

    vit = ViTForImageClassification.from_pretrained(TRANSFORMERS_VIT)
    references["transformers.images"] = unit(vit.vit(pixels).last_hidden_state[:, 0])
    references["transformers.scores"] = vit(pixels).logits.softmax(-1).amax(-1)

    tiny = timm.create_model(f"hf-hub:{TIMM_VIT}", pretrained=True).eval()
    references["timm.images"] = unit(tiny.forward_features(pixels)[:, 0])
    references["timm.scores"] = tiny(pixels).softmax(-1).amax(-1)
    # As PanoTree's scorer: two classes, and its own normalisation.
    mean, deviation = torch.tensor([[0.311, 0.321, 0.342], [0.076, 0.079, 0.096]]).reshape(2, 3, 1, 1)
    references["two_classes.scores"] = tiny((pictures() - mean) / deviation)[:, :2].softmax(-1)[:, 1]

    save_file({name: tensor.contiguous() for name, tensor in references.items()}, HERE / "references.safetensors")


if __name__ == "__main__":
    main()
