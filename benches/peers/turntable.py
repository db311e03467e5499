"""The frames a second of a 36-frame, 512-pixel turntable.

python -m peers.turntable belvedere|f3d|f3d-plain BINARY SCENE FOLDER

Belvedere's time is what the clip adds to `shoot`, with its encoding. It runs first, and leaves its cameras in FOLDER.
F3D only draws those frames and reads them back, after one that compiles its shaders. Like our final quality, `f3d` has
ambient occlusion, light from an environment, tone mapping and anti-aliasing, which is its cheapest. `f3d-plain` has
none of those.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

from . import render

FRAMES = 36
SIDE = 512
F3D_QUALITY: dict[str, bool | str] = {
    "render.effect.ambient_occlusion": True,
    "render.effect.antialiasing.mode": "fxaa",
    "render.effect.tone_mapping": True,
    "render.hdri.ambient": True,
}


def belvedere(binary: str, scene: str, folder: Path) -> float:
    def seconds(*flags: str) -> float:
        still = ["--model", "geometry", "--mode", "object", "--count", "1", "--size", f"{SIDE}x{SIDE}"]
        start = time.perf_counter()
        subprocess.run([binary, "shoot", scene, "-o", folder, *still, *flags], check=True, capture_output=True)
        return time.perf_counter() - start

    without = min(seconds(), seconds())
    return seconds("--clip", "mp4", "--clip-fps", str(FRAMES), "--clip-seconds", "1") - without


def f3d(scene: str, folder: Path, options: dict[str, bool | str]) -> float:
    cameras = [frame["camera"] for frame in json.loads((folder / "clip.json").read_text())["frames"]]
    draw, _ = render.f3d(Path(scene), SIDE, options)
    draw(cameras[0])
    start = time.perf_counter()
    for camera in cameras:
        draw(camera)
    return time.perf_counter() - start


def main(contestant: str, binary: str, scene: str, folder: Path) -> None:
    if contestant == "belvedere":
        seconds = belvedere(binary, scene, folder)
    else:
        seconds = f3d(scene, folder, F3D_QUALITY if contestant == "f3d" else {})
    print(json.dumps({"results": [{"median": FRAMES / seconds}]}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], Path(sys.argv[4]))
