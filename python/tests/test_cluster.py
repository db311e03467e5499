"""A real Ray cluster of two nodes on loopback. BELVEDERE names the command."""

import contextlib
import json
import os
import signal
import threading
from pathlib import Path

import psutil
import pytest
import ray
from belvedere_ray import shoot
from ray.cluster_utils import Cluster

BINARY = os.environ["BELVEDERE"]
TINY = ["--model", "geometry", "--count", "1", "--budget", "3", "--size", "24x24"]
COUNT = 80


@pytest.fixture(scope="module")
def cluster():
    node = {"num_cpus": 1, "object_store_memory": 200 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    cluster.add_node(**node)
    ray.init(address=cluster.address)
    yield
    ray.shutdown()
    cluster.shutdown()


def batches(output):
    """The supervisors that write to `output`, each the child of an actor."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if {"batch", str(output)} <= set(process.cmdline()) and process.parent().name().startswith("ray::"):
                found.append(process)
    return found


def test_an_actor_is_killed_midway_and_nothing_is_lost(cluster, tmp_path: Path):
    output, assets, nodes, started, killed = tmp_path / "out", [], set(), set(), []
    for index in range(COUNT):
        path = tmp_path / f"{index}.obj"
        path.write_text("" if index == 7 else f"v 0 0 0\nv 1 0 0\nv 0 {1 + index / 50} 0\nf 1 2 3\n")
        assets.append({"id": f"upload {index}", "scene": path})
    journal, done = output / "results.jsonl", threading.Event()

    def meddle():
        while not done.wait(0.05):
            running = batches(output)
            started.update(batch.pid for batch in running)
            if not killed and len(running) == 2 and journal.exists() and journal.read_text().count("\n") > 15:
                nodes.update(batch.parent().ppid() for batch in running)
                killed.append(running[0].ppid())
                os.kill(killed[0], signal.SIGKILL)

    threading.Thread(target=meddle, daemon=True).start()
    results = shoot(assets, output, TINY, actors=2, cpus=1, binary=BINARY)
    done.set()

    # One start for each actor, and at most one for the replacement.
    assert killed and len(nodes) == 2 and len(started) <= 3
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    assert sorted(r["id"] for r in results) == sorted(r["id"] for r in lines) == sorted(a["id"] for a in assets)
    assert [r["id"] for r in lines if r["status"] == "failed"] == ["upload 7"]
    assert all((output / r["dir"] / "01.png").read_bytes().endswith(b"IEND\xaeB`\x82") for r in lines if "dir" in r)


def test_wrong_flags_are_an_error(cluster, tmp_path: Path):
    with pytest.raises(Exception, match="status 2"):
        shoot([{"scene": "a.obj"}], tmp_path, ["--count", "0"], cpus=1, binary=BINARY)


def test_two_files_of_one_relative_path_are_two_assets(cluster, tmp_path: Path, monkeypatch):
    ids = []
    for height, day in enumerate(["mon", "tue"], start=1):
        (tmp_path / day).mkdir()
        (tmp_path / day / "model.obj").write_text(f"v 0 0 0\nv 1 0 0\nv 0 {height} 0\nf 1 2 3\n")
        monkeypatch.chdir(tmp_path / day)
        ids += [r["id"] for r in shoot([{"scene": "model.obj"}], tmp_path / "out", TINY, cpus=1, binary=BINARY)]
    assert ids == ["model.obj", str(tmp_path / "tue" / "model.obj")]
