"""On a GPU: SimCLR views a second beside kornia and torchvision, and augmentation's share of a ResNet-18 step.

`--device cpu --quick` only shows that the script runs.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import torch
from augmentation import LIBRARIES, Case, smooth_images
from harness import print_head, print_row

from augsearch.encoders.encoder import EncoderPlan, Running
from augsearch.encoders.weights import WeightsCard
from augsearch.methods.learner import Learner
from augsearch.methods.registry import hyperparameters, method_class
from augsearch.settings.model import Settings
from augsearch.training.devices import native_precision, working_on
from augsearch.training.optimisers import create_optimiser

CASES = {
    "32x32, 256 images": Case((32, 32), (32, 32), 256),
    "224x224, 128 images": Case((256, 256), (224, 224), 128),
    "480x854, 16 images": Case((480, 854), (480, 854), 16),
}
QUICK = {"32x32, 4 images": Case((32, 32), (32, 32), 4)}
ON_THE_DEVICE = ("augsearch", "kornia", "torchvision v2")


def milliseconds(work: Callable[[], object], device: torch.device, calls: int) -> float:
    """The median of five rounds. The host runs ahead within a round, as it does in training."""
    rounds = []
    for _ in range(6):
        started = time.perf_counter()
        for _ in range(calls):
            work()
        torch.get_device_module(device).synchronize()
        rounds.append(1000 * (time.perf_counter() - started) / calls)
    return statistics.median(rounds[1:])


def training_step(case: Case, device: torch.device, compilation: str) -> Callable[[list], None]:
    card = WeightsCard(encoder="resnet18", size=case.size, mean=(0.5,) * 3, std=(0.25,) * 3)
    plan = EncoderPlan(card, running=Running(native_precision(device.type), compilation))
    encoder, hyper = (
        plan.build(device),
        hyperparameters("simclr", Settings(), encoder=plan.card.encoder, images=1000),
    )
    learner = Learner(method_class("simclr"), encoder, encoder.width(case.size), hyper, [(0, 1)]).to(device)
    plan.compile_in(learner)
    optimiser = create_optimiser(learner, hyper)

    def step(views: list) -> None:
        optimiser.zero_grad()
        learner(views).backward()
        optimiser.step()

    return step


def print_steps(name: str, case: Case, device: torch.device, compilation: str, calls: int) -> None:
    augment = LIBRARIES["augsearch"](case, smooth_images(case).to(device))
    # Or a second size would be compiled as a variable one, which takes minutes and runs slower.
    torch.compiler.reset()
    step, ready = training_step(case, device, compilation), augment()
    bare = milliseconds(lambda: step(ready), device, calls)
    whole = milliseconds(lambda: step(augment()), device, calls)
    print_row(name, compilation, f"{bare:.1f}", f"{whole:.1f}", f"{1 - bare / whole:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    cases, calls = (QUICK, 1) if options.quick else (CASES, 10)
    with working_on(options.device) as device:
        print_head("views a second", *ON_THE_DEVICE)
        for name, case in cases.items():
            pipelines = (LIBRARIES[each](case, smooth_images(case).to(device)) for each in ON_THE_DEVICE)
            print_row(
                name, *(f"{2000 * case.batch / milliseconds(each, device, calls):,.0f}" for each in pipelines)
            )
        print_head("ResNet-18 step", "compile", "bare, ms", "with augmentation, ms", "augmentation's share")
        for name, case in cases.items():
            for compilation in ("off",) if options.quick else ("off", "on", "graphs"):
                print_steps(name, case, device, compilation, calls)


if __name__ == "__main__":
    main()
