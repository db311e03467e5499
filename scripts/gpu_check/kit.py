"""Packs the check for a machine that has no network, cargo or weights."""

import shutil
import subprocess
import sys
from pathlib import Path

LIMIT = 50 << 20
LAUNCHER = """\
#!/usr/bin/env bash
# Checks and benchmarks Belvedere's GPU path. Options: --report FILE, and more scenes.
kit=$(realpath "$(dirname "$0")")
shopt -s nullglob
# A library that came along serves only where the machine has none.
for folder in "$kit"/lib/*; do
    [[ $(/sbin/ldconfig -p) == *"${folder##*/}"* ]] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
done
# Container runtimes put NVIDIA's driver where the loader does not look.
nvidia=(/usr/local/nvidia/share/vulkan/icd.d/nvidia_icd*.json)
[ -z "$nvidia" ] || export VK_ADD_DRIVER_FILES=${VK_ADD_DRIVER_FILES:-$nvidia}
vendor=(/usr/local/nvidia/share/glvnd/egl_vendor.d/*nvidia*.json)
[ -z "$vendor" ] || export __EGL_VENDOR_LIBRARY_FILENAMES=${__EGL_VENDOR_LIBRARY_FILENAMES:-$vendor}
BELVEDERE=$kit/belvedere exec python3 "$kit/gpu_check" "$kit"/scenes/* "$@"
"""
# The loader, and what NVIDIA's Vulkan driver loads.
LIBRARIES = ["libvulkan.so.1", "libEGL.so.1", "libGLdispatch.so.0", "libXext.so.6", "libX11.so.6", "libxcb.so.1"]
LIBRARIES += ["libXau.so.6", "libXdmcp.so.6", "libbsd.so.0", "libmd.so.0"]


def pack(folder: Path, binary: Path, scenes: list[Path]) -> int:
    if folder.exists():
        sys.exit(f"error: {folder} exists already; name a new folder")
    if any(scene.suffix.lower() != ".glb" for scene in scenes) or len({scene.name for scene in scenes}) < len(scenes):
        sys.exit("error: a kit carries .glb files, each with a name of its own")
    shutil.copytree(Path(__file__).parent, folder / "gpu_check", ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run(["strip", "-o", folder / "belvedere", binary], check=True)
    (folder / "gpu-check").write_text(LAUNCHER)
    (folder / "gpu-check").chmod(0o755)
    for name in ["lib", "scenes"]:
        (folder / name).mkdir()
    for line in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).splitlines():
        if (name := line.split()[0]) in LIBRARIES and "64" in line:
            (folder / "lib" / name).mkdir(exist_ok=True)
            shutil.copyfile(line.split()[-1], folder / "lib" / name / name)
    for scene in scenes:
        shutil.copyfile(scene, folder / "scenes" / scene.name)

    size = sum(file.stat().st_size for file in folder.rglob("*"))
    if size >= LIMIT:
        shutil.rmtree(folder)
        sys.exit(f"error: the kit would have {size >> 20} MiB, and the limit is {LIMIT >> 20}; name fewer scenes")
    print(f"{folder}: {size / (1 << 20):.1f} MiB. Copy it to the GPU machine and run its gpu-check.")
    return 0
