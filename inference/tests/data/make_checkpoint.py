"""Writes checkpoint.pth.tar, a tiny ViT saved as timm's training script saves PanoTree's, and prints its scores.

pip install torch timm && python inference/tests/data/make_checkpoint.py
"""

import argparse
from pathlib import Path

import torch
from timm.models.vision_transformer import VisionTransformer


def main() -> None:
    torch.manual_seed(0)
    model = VisionTransformer(
        img_size=8, patch_size=4, embed_dim=64, depth=1, num_heads=1, mlp_ratio=0.25, num_classes=2
    )
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    optimizer = torch.optim.AdamW(model.head.parameters())
    model(torch.randn(2, 3, 8, 8)).sum().backward()
    optimizer.step()
    state = {
        "epoch": 7,
        "arch": "vit_base_patch16_224",
        "state_dict": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "version": 2,
        "args": argparse.Namespace(model="vit_base_patch16_224", num_classes=2),
        "metric": 91.5,
    }
    torch.save(state, Path(__file__).with_name("checkpoint.pth.tar"))

    # Two tiles, in which byte i is 37 i modulo 251.
    pixels = (torch.arange(2 * 8 * 8 * 4) * 37 % 251).reshape(2, 8, 8, 4)[..., :3] / 255
    normalised = (pixels - torch.tensor([0.311, 0.321, 0.342])) / torch.tensor([0.076, 0.079, 0.096])
    print(model.eval()(normalised.permute(0, 3, 1, 2)).softmax(1)[:, 1].tolist())


if __name__ == "__main__":
    main()
