"""Runs Belvedere and its peers in turn, round after round, and prints each one's median rate."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from .chart import Rates, write_chart

Commands = dict[str, list[str | Path]]
# Open3D hangs on some scenes.
PATIENCE = 300


def rate(command: list[str | Path]) -> float:
    """Every contestant prints a report in Belvedere's form last. One that fails counts as 0."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
        print(f"{failure}\n{str(failure.stderr)[-400:]}", file=sys.stderr)
        return 0.0
    return float(json.loads(done.stdout.splitlines()[-1])["results"][0]["median"])


def race(commands: Commands, rounds: int) -> dict[str, float]:
    """Taking turns lets a busy machine slow all alike."""
    samples = [{name: rate(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: statistics.median(sample[name] for sample in samples) for name in commands}


def filament_environment(binary: Path, cache: Path) -> list[str | Path]:
    """What goes before Filament's command. On lavapipe it is spared anisotropic filtering, as Belvedere is."""
    doctor = subprocess.run([binary, "doctor", "--json"], check=False, capture_output=True)
    if "llvmpipe" not in json.loads(doctor.stdout)["renderer"]:
        return []
    library, manifest = cache / "isotropic.so", cache / "isotropic.json"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("isotropic.c"), "-o", library], check=True)
    driver = {"library_path": str(library.resolve()), "api_version": "1.3.0"}
    manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
    return ["env", f"VK_ICD_FILENAMES={manifest}"]


def renderers(binary: Path, scene: str, folder: Path, views: int) -> Commands:
    subprocess.run([binary, "bench", "export", scene, "-o", folder, "--views", str(views)], check=True)
    return {
        "Belvedere": [binary, "bench", "render", scene, "--views", str(views), "--repeats", "3", "--json"],
        "Filament": [
            *filament_environment(binary, folder.parent),
            sys.executable,
            "-m",
            "peers.render",
            "filament",
            folder,
        ],
        "F3D": [sys.executable, "-m", "peers.render", "f3d", folder],
    }


def loaders(binary: Path, scene: str) -> Commands:
    return {
        "Belvedere": [binary, "bench", "load", scene, "--repeats", "3", "--json"],
        "F3D": [sys.executable, "-m", "peers.load", "f3d", scene],
        "assimp": [sys.executable, "-m", "peers.load", "assimp", scene],
    }


def turntables(binary: Path, scene: str, folder: Path) -> Commands:
    contestants = {"Belvedere": "belvedere", "F3D": "f3d", "F3D, with no effects": "f3d-plain"}
    return {
        name: [sys.executable, "-m", "peers.turntable", contestant, binary, scene, folder]
        for name, contestant in contestants.items()
    }


def scorers(binary: Path, cache: Path) -> Commands:
    model = subprocess.check_output([binary, "download"], text=True).strip()
    peer: list[str | Path] = [sys.executable, "-m", "peers.score", model, cache]
    subprocess.run([*peer, "prepare"], check=True, stdout=sys.stderr)
    ours: list[str | Path] = [binary, "bench", "score", "--views", "12", "--repeats", "2", "--json", "--precision"]
    return {
        "Belvedere": [*ours, "auto"],
        "Belvedere, int8 alone": [*ours, "int8"],
        "Belvedere, f32": [*ours, "f32"],
        "ONNX Runtime, int8": [*peer, "ort-int8"],
        "ONNX Runtime, f32": [*peer, "ort-f32"],
        "OpenVINO, its own choice": [*peer, "openvino"],
        "OpenVINO, f32": [*peer, "openvino-f32"],
        "PyTorch, f32": [*peer, "torch"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/compare", description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["island"], help="files, or generated scenes as for bench")
    parser.add_argument("--only", choices=["render", "score", "load", "turntable"], help="by default, the first two")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--views", type=int, default=96)
    parser.add_argument("--chart", type=Path, help="write the rates as SVG")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--binary", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    os.environ |= {"EGL_PLATFORM": "surfaceless"}

    rates: Rates = {}
    leads = []
    for scene in args.scenes if args.only == "load" else []:
        found = race(loaders(args.binary, scene), args.rounds)
        # No peer reads every format.
        rates[f"{scene}, files/s"] = {name: value for name, value in found.items() if value or name == "Belvedere"}
    for scene in args.scenes if args.only == "turntable" else []:
        rates[f"{scene}, frames/s"] = race(turntables(args.binary, scene, args.cache / "turntable"), args.rounds)
    for scene in args.scenes if args.only in (None, "render") else []:
        found = race(renderers(args.binary, scene, args.cache / Path(scene).name, args.views), args.rounds)
        rates[f"{Path(*Path(scene).parts[-2:])}, views/s"] = found
        # A peer that failed might have been the faster one.
        leads.append(found["Belvedere"] / max(found["Filament"], found["F3D"]) if all(found.values()) else 0)
    if args.only in (None, "score"):
        rates["SigLIP, images/s"] = race(scorers(args.binary, args.cache), args.rounds)

    if args.chart:
        write_chart(rates, args.chart)
    if args.json:
        print(json.dumps({"format": 1, "rates": rates}))
    else:
        for title, found in rates.items():
            print(title)
            for name, value in found.items():
                lead = f"{value:8.1f}   Belvedere is {found['Belvedere'] / value:.2f} times that" if value else "failed"
                print(f"  {name:28}{f'{value:8.1f}' if name == 'Belvedere' else lead}")
        if leads and all(leads):
            print(f"Geometric mean over the faster renderer: {statistics.geometric_mean(leads):.2f}")
    return int(not all(value for found in rates.values() for value in found.values()))


if __name__ == "__main__":
    sys.exit(main())
