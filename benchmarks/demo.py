"""How often the demo ends in `better`: the whole command, as a user runs it, on several seeds.

    python benchmarks/demo.py

It plans by the clock, so run it on an idle machine.
"""

import argparse
import json
import subprocess
import sys
import time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    print("| seed | outcome | gain over the simclr preset | seconds |\n| --- | --- | --- | --- |")
    for seed in parser.parse_args().seeds:
        command = f"search demo --seed {seed} --json --quiet --out runs/benchmarks/demo-{seed}".split()
        start = time.monotonic()
        printed = subprocess.check_output([sys.executable, "-m", "augsearch", *command])
        verdict = json.loads(printed)["verdict"]
        gain = "{:+.1f} ({:+.1f} to {:+.1f})".format(verdict["gain"], *verdict["interval"])
        print(f"| {seed} | {verdict['outcome']} | {gain} | {time.monotonic() - start:.0f} |", flush=True)


if __name__ == "__main__":
    main()
