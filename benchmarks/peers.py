"""Images a second on one core, each into all its views: augsearch beside AlbumentationsX, augrs-py and variopinta.

    python -m venv ../peers
    ../peers/bin/pip install albumentationsx opencv-python-headless torch augrs-py variopinta
    python benchmarks/peers.py ../peers/bin/python

The policies are `simclr` and `swav`, which is multi-crop: two full views and six of 3/7 the size. Every peer has
all their operations. The peers resize without antialiasing and work on bytes until the last step, both of which
favour them. So does the last row of variopinta, which does less than the policy and still counts.
They run under `unshare`, with no network, since AlbumentationsX sends telemetry.
"""

import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from view_timing import CASES, Case, in_turns, parser, print_table, smooth_images, timing

from augsearch.augment.augmenter import Augmenter
from augsearch.policy.schema import Policy

# augsearch uses the memory of freed views again. This makes glibc do the same for the peers.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**31)}


def entries(policy: Policy, case: Case) -> list[tuple]:
    """For each kind of view: its count, size, crop's scale and ratio, and sigma in pixels."""
    found = []
    for view in policy.views:
        size, ((blur,),) = view.size(case.size), (choice.ops for choice in view.stages[-1])
        found.append((view.count, size, view.crop.scale, case.ratio, [end * min(size) for end in blur.range]))
    return found


def ask(worker: subprocess.Popen, request: list, seconds: float) -> float:
    print(json.dumps([*request, seconds]), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main() -> None:
    arguments = parser(__doc__, rounds=5, seconds=0.1)
    arguments.add_argument("python", help="the Python that has the peers")
    options = arguments.parse_args()
    command = ["unshare", "-rn", options.python, Path(__file__).with_name("peer_pipelines.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, env=os.environ | KEEP_MEMORY, **pipes) as worker,
        tempfile.TemporaryDirectory() as folder,
    ):
        peers = json.loads(worker.stdout.readline())
        for preset in ("simclr", "swav"):
            policy, results = Policy.load(preset), []
            for name, case in CASES.items():
                images, file = smooth_images(case), f"{folder}/{name}.npy"
                np.save(file, images.permute(0, 2, 3, 1).contiguous().numpy())
                timings = {"augsearch": timing(functools.partial(Augmenter(policy, case.size), images))}
                timings |= {
                    peer: functools.partial(ask, worker, [peer, file, entries(policy, case)])
                    for peer in peers
                }
                results.append({each: case.batch * rate for each, rate in in_turns(timings, options).items()})
            rows = {name: [f"{rates[name]:,.0f}" for rates in results] for name in results[0]}
            rows["over the fastest peer"] = [
                f"{rates['augsearch'] / max(map(rates.get, peers)):.2f}x" for rates in results
            ]
            print_table(f"{preset}, images a second", list(CASES), rows)
            print()


if __name__ == "__main__":
    main()
