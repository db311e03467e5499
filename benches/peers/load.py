"""How often a peer loads a file each second.

python -m peers.load f3d|assimp FILE

F3D reads the file and its textures into a scene that has no window. assimp reads it, triangulates and makes any missing
normals; it decodes no texture. Neither builds levels of detail or a BVH, as Belvedere does.
"""

import ctypes
import ctypes.util
import json
import statistics
import sys
import time
from collections.abc import Callable

REPEATS = 3
# aiProcess_JoinIdenticalVertices, aiProcess_Triangulate and aiProcess_GenSmoothNormals.
ASSIMP_STEPS = 0x2 | 0x8 | 0x40


class AssimpScene(ctypes.Structure):
    """The start of an aiScene."""

    _fields_ = (("flags", ctypes.c_uint), ("root_node", ctypes.c_void_p), ("mesh_count", ctypes.c_uint))


def f3d(path: str) -> Callable[[], None]:
    import f3d

    f3d.Log.set_verbose_level(f3d.Log.VerboseLevel.QUIET)
    engine = f3d.Engine.create_none()

    def load() -> None:
        engine.scene.clear()
        engine.scene.add(path)

    return load


def assimp(path: str) -> Callable[[], None]:
    library = ctypes.CDLL(ctypes.util.find_library("assimp"))
    library.aiImportFile.restype = ctypes.POINTER(AssimpScene)

    def load() -> None:
        scene = library.aiImportFile(path.encode(), ASSIMP_STEPS)
        # For many 3MF files it gives an empty scene, and no error.
        if not scene or not scene.contents.mesh_count:
            sys.exit(f"assimp cannot read {path}")
        library.aiReleaseImport(scene)

    return load


def main(peer: str, path: str) -> None:
    load = {"f3d": f3d, "assimp": assimp}[peer](path)
    load()
    rates = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        load()
        rates.append(1 / (time.perf_counter() - start))
    print(json.dumps({"results": [{"median": statistics.median(rates)}]}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
