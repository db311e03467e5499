"""Runs Belvedere's batch workers as a Ray Data actor pool.

Every node needs the `belvedere` command, and must see the uploads and the output folder at the same paths.
"""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ray.data

__all__ = ["BelvedereError", "Shooter", "shoot"]


class BelvedereError(RuntimeError):
    """A node cannot do the job, or the flags are wrong. A bad upload is a result, never an error."""


def _visible_gpus() -> str:
    """The CUDA_VISIBLE_DEVICES for a child of this process. Empty hides every NVIDIA card."""
    # Asking Ray would start a cluster where there is none.
    if not ray.is_initialized():
        return os.environ.get("CUDA_VISIBLE_DEVICES", "")
    # Ray may leave the variable as the node has it, notably for an actor without a GPU, so it cannot be inherited.
    return ",".join(map(str, ray.get_gpu_ids()))


class Shooter:
    """An actor: one `belvedere batch` that reads its manifest from a pipe, and so loads the model once.

    It maps a row whose `line` is a line of a manifest to one whose `result` is a line of results.jsonl. Belvedere
    keeps to the NVIDIA GPUs that Ray assigned to the actor, which may be none. Without Ray it uses only those that
    CUDA_VISIBLE_DEVICES names.
    """

    def __init__(
        self, output: str, flags: Sequence[str] = (), binary: str = "belvedere", start: str | None = None
    ) -> None:
        """Relative paths begin at `start`, or else at the actor's own folder."""
        self.start = start
        self.command = [binary, "batch", "-", "--output", output, "--jobs", "1", *flags]
        self.batch: subprocess.Popen[bytes] | None = None

    def _start(self) -> subprocess.Popen[bytes]:
        environment = {**os.environ, "CUDA_VISIBLE_DEVICES": _visible_gpus()}
        return subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, cwd=self.start
        )

    def __call__(self, row: Mapping[str, Any]) -> dict[str, str]:
        # The pipe must get exactly one line, since one answer is read.
        line = json.dumps(json.loads(row["line"])).encode() + b"\n"
        status = 0
        for _ in range(3):
            batch = self.batch = self.batch or self._start()
            assert batch.stdin and batch.stdout
            try:
                batch.stdin.write(line)
                batch.stdin.flush()
                if (result := batch.stdout.readline()).endswith(b"\n"):
                    return {"result": result.decode()}
            except BrokenPipeError:
                pass
            self.batch, status = None, batch.wait()
            if status in (2, 3):
                break
        raise BelvedereError(f"belvedere batch ended with status {status}; the actor's log has the cause")


def shoot(
    assets: Iterable[Mapping[str, Any]],
    output: str | os.PathLike[str],
    flags: Sequence[str] = (),
    *,
    actors: int = 1,
    cpus: float = 2,
    gpus: float = 0,
    binary: str = "belvedere",
) -> list[dict[str, Any]]:
    """Shoots `assets`, which are lines of a manifest, into `output`, and returns their results in no set order.

    `flags` are those of `belvedere batch`. Each actor asks Ray for `cpus` and `gpus`, and with `gpus=0` uses no NVIDIA
    card. One that dies is replaced, and running again skips what is done.
    """
    if any(flag.startswith("--shard") for flag in flags):
        raise ValueError("Ray shares the assets out, so --shard has no place here")
    folder = os.path.abspath(output)
    rows: list[dict[str, str]] = []
    lines: dict[str, dict[str, Any]] = {}
    refused: list[dict[str, Any]] = []
    start = None
    for place, asset in enumerate(assets):
        # Actors start in folders of their own, and none of them sees the whole list.
        paths = {key: os.path.abspath(asset[key]) for key in ("scene", "root") if asset.get(key)}
        line = sent = {"id": paths.get("scene", f"asset {place}"), **asset, **paths}
        if "id" not in asset and "scene" in paths:
            # Belvedere names it by its path as given, and tells it from another file of that relative path.
            sent = {**asset, **paths, "scene": os.fspath(asset["scene"])}
            if not os.path.isabs(sent["scene"]):
                start = os.getcwd()
        if str(line["id"]) not in lines:
            rows.append({"line": json.dumps(sent)})
        if lines.setdefault(str(line["id"]), line) != line:
            error = f"the id {line['id']!r} is already another asset's; give each its own"
            failure = {"status": "failed", "error": error, "error_class": "manifest"}
            refused.append({"format": 1, "id": f"asset {place}", "scene": line.get("scene", ""), **failure})
    if not rows:
        return []
    # Small blocks keep the actors evenly busy, and little is repeated when one dies. Ray Data restarts actors and
    # retries their tasks without limit.
    shot = ray.data.from_items(rows, override_num_blocks=min(len(rows), 200 * actors)).map(
        Shooter,
        fn_constructor_args=(folder, list(flags), binary, start),
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=cpus,
        num_gpus=gpus,
        runtime_env={"env_vars": dict.fromkeys(["RAYON_NUM_THREADS", "LP_NUM_THREADS"], str(max(1, round(cpus))))},
    )
    results = [json.loads(row["result"]) for row in shot.iter_rows()]
    subprocess.run([binary, "merge", Path(folder), "--output", folder], check=True, stdout=subprocess.DEVNULL)
    return results + refused
