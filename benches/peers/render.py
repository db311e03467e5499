"""One peer renderer's rate, at 224x224 with the pixels read back.

python -m peers.render f3d|filament FOLDER

FOLDER comes from `belvedere bench export`. Each peer runs as fast as it can: no anti-aliasing, no post-processing, no
shadows. Its first view is left there as a PNG, and a peer whose view is blank has failed.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image, ImageStat

SIDE = 224
Camera = dict[str, Any]
Draw = Callable[[Camera], Any]
Save = Callable[[Any, str], Any]


def f3d(scene: Path, side: int = SIDE, options: dict[str, bool | str] | None = None) -> tuple[Draw, Save]:
    import f3d

    engine = f3d.Engine.create_egl()
    engine.window.size = side, side
    engine.options.update(options or {})
    engine.scene.add(scene)

    def draw(camera: Camera) -> Any:
        lens = engine.window.camera
        lens.position, lens.focal_point = camera["position"], camera["target"]
        lens.view_up, lens.view_angle = camera["up"], camera["fov"]
        return engine.window.render_to_image()

    return draw, lambda image, path: image.save(path)


def filament(scene: Path) -> tuple[Draw, Save]:
    import open3d

    renderer = open3d.visualization.rendering.OffscreenRenderer(SIDE, SIDE)
    renderer.scene.add_model("scene", open3d.io.read_triangle_model(str(scene)))
    view = renderer.scene.view
    view.set_post_processing(False)
    view.set_antialiasing(False, False)
    view.set_ambient_occlusion(False)
    view.set_shadowing(False)
    view.set_sample_count(1)
    far = 4 * renderer.scene.bounding_box.get_max_extent()

    def draw(camera: Camera) -> Any:
        renderer.setup_camera(camera["fov"], camera["target"], camera["position"], camera["up"], far * 1e-4, far)
        return renderer.render_to_image()

    return draw, lambda image, path: open3d.io.write_image(path, image)


def main(peer: str, folder: Path) -> None:
    cameras = json.loads((folder / "cameras.json").read_text())
    peers: dict[str, Callable[[Path], tuple[Draw, Save]]] = {"f3d": f3d, "filament": filament}
    draw, save = peers[peer](folder / "scene.glb")
    save(draw(cameras[0]), str(folder / f"{peer}.png"))
    if max(ImageStat.Stat(Image.open(folder / f"{peer}.png").convert("RGB")).stddev) < 2:
        sys.exit(f"{peer} drew nothing")
    # The first time round compiles shaders.
    for _ in range(2):
        start = time.perf_counter()
        for camera in cameras:
            draw(camera)
    print(json.dumps({"results": [{"median": len(cameras) / (time.perf_counter() - start)}]}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
