"""Run by test_cluster.py inside a network namespace: a search on two Ray nodes, one of which is removed."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import ray
from ray.cluster_utils import Cluster

import augsearch
from augsearch.data.cache.pixels import PLACE, CompressedPixels, compress
from augsearch.experiment import running
from augsearch.trials import runner
from augsearch.trials.executors import ray_object_store as object_store
from augsearch.trials.executors.ray_cluster import RayExecutor

data, scratch, settings = sys.argv[1], Path(sys.argv[2]), json.loads(sys.argv[3])
node = {"num_cpus": 1, "num_gpus": 0, "resources": {"TPU": 0}, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
second = cluster.add_node(**node)
seen = {"losses": []}
checkpointed, lost = runner.Runner.checkpointed, runner.Runner.lost
start, progressed = RayExecutor.start, set()


def remove_a_node_once_both_train(self, key, state):
    checkpointed(self, key, state)
    progressed.add(key)
    if "removed" not in seen and len(progressed & self._running.keys()) == 2:
        seen["removed"] = True
        cluster.remove_node(second, allow_graceful=False)


def hide_the_cache(self, job):
    """A node that read the cache's files, and not the object store, would fail."""
    start(self, job)
    if not (scratch / "hidden").exists():
        Path(os.environ["AUGSEARCH_CACHE"]).rename(scratch / "hidden")


def note_loss(self, key, reason, **options):
    seen["losses"].append(reason)
    lost(self, key, reason, **options)


def compressed_pixels_arrive_whole():
    images = np.random.default_rng(0).integers(0, 2**16, (9, 2, 4, 5), np.uint16)
    packed = [compress(image, lossy=False) for image in images]
    (scratch / "part-0").write_bytes(b"".join(packed))
    ends = np.cumsum([len(each) for each in packed])
    np.array([(0, end - len(each), len(each)) for end, each in zip(ends, packed, strict=True)], PLACE).tofile(
        scratch / "places"
    )
    object_store._BLOCK_BYTES = 200
    stored = object_store.store(CompressedPixels(scratch, images.shape, "uint16", False), room=1e6)
    (scratch / "part-0").unlink()
    rows = np.array([8, 0, 3])
    take = ray.remote(lambda hollow, *blocks: hollow.on_node(iter(blocks)).take(rows))
    return np.array_equal(ray.get(take.remote(stored.hollow(), *stored.blocks)), images[rows])


try:
    runner.Runner.checkpointed, runner.Runner.lost = remove_a_node_once_both_train, note_loss
    RayExecutor.start = hide_the_cache
    running.write_report = lambda *arguments: None
    augsearch.search(data, strategy="evolve", cluster=cluster.address, settings=settings, out=scratch / "run")
    ray.init(address=cluster.address, log_to_driver=False)
    seen["compressed"] = compressed_pixels_arrive_whole()
    (scratch / "seen.json").write_text(json.dumps(seen))
finally:
    ray.shutdown()
    cluster.shutdown()
