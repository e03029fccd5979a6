"""What a step costs on one core: a training step beside its bare parts, and DDA's beside a mixture in kornia.

Each measurement of DDA is a new process, so that its peak memory is its own. Linux only.
"""

import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

import kornia
import torch
from dda import FORMS
from harness import open_context, parser, print_head, print_row

from augsearch.methods.learner import Learner
from augsearch.methods.registry import method_class
from augsearch.policy.portfolio import PORTFOLIO
from augsearch.policy.schema import Policy, preset
from augsearch.scoring.lid import local_dimension
from augsearch.strategies.gradient.ascent import Ascent
from augsearch.strategies.gradient.dda import LidObjective
from augsearch.strategies.gradient.frozen import neighbourhoods
from augsearch.strategies.gradient.search import searched_space
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import create_optimiser
from augsearch.trials.context import SearchContext
from augsearch.trials.executors.worker import keep_freed_memory

CPU = torch.device("cpu")
TRAININGS = {
    "small, 32x32": ("blood_cells", {}, 41),
    "small, 32x57": ("m2cai16_tool", {}, 31),
    "resnet18, 32x32": ("blood_cells", {"encoder": "resnet18", "size": 32}, 7),
}
POLICIES = ("simclr", *PORTFOLIO)
SEARCHES = {"32x32, 64 images": (32, 64, 20), "128x128, 32 images": (128, 32, 3)}
STAGES = 5


class Clock(Monitor):
    def __init__(self) -> None:
        super().__init__()
        self.times: list[float] = []

    def beat(self, stage: str, done: int) -> None:
        self.times.append(time.process_time())

    def milliseconds(self) -> float:
        """The first step, which sets everything up, has no start and so does not count."""
        return 1000 * statistics.median(after - before for before, after in pairwise(self.times))


def training_step(context: SearchContext, policy: Policy, steps: int) -> tuple[float, float]:
    """Milliseconds for a whole step, and for the same networks, loss and optimiser on views that are ready."""
    training, encoder = context.pretraining(policy, "simclr", steps, 0), context.encoder.build(CPU)
    width = encoder.width(context.plan.size)
    learner = Learner(method_class("simclr"), encoder, width, training.hyper, policy.heads.values())
    optimiser, views = create_optimiser(learner, training.hyper), training.batches(CPU).views(0)
    whole, bare, ended = [], [], time.process_time()

    class TakingTurns(Monitor):
        def beat(self, stage: str, done: int) -> None:
            nonlocal ended
            started = time.process_time()
            whole.append(started - ended)
            optimiser.zero_grad()
            learner(views).backward()
            optimiser.step()
            ended = time.process_time()
            bare.append(ended - started)

    training.run(CPU, TakingTurns())
    return 1000 * statistics.median(whole), 1000 * statistics.median(bare)


def kornia_search(ascent: Ascent, clock: Clock) -> None:
    """The paper's Eq. 4 over its ten choices, as one would write it. The blur has the taps that its sigma needs."""
    side = min(ascent.encoder.card.size)
    widest = max(4 * side / 224, 1.5)
    taps = 2 * round(3 * widest) + 1
    operations = [
        lambda x, m: x,
        lambda x, m: kornia.enhance.adjust_brightness(x, m),
        lambda x, m: kornia.enhance.adjust_contrast_with_mean_subtraction(x, 2 * m),
        lambda x, m: kornia.enhance.adjust_hue(x, 3.14 * (2 * m - 1)),
        lambda x, m: kornia.enhance.adjust_saturation(x, 2 * m),
        lambda x, m: kornia.enhance.solarize(x, m),
        lambda x, m: kornia.filters.gaussian_blur2d(x, taps, (widest * m).expand(1, 2)),
        lambda x, m: kornia.enhance.posterize(x, int(8 * m.detach())),
        lambda x, m: kornia.color.rgb_to_grayscale(x).expand_as(x),
        lambda x, m: kornia.enhance.sharpness(x, 2 * m),
    ]
    logits, magnitudes = (torch.zeros(STAGES, len(operations), requires_grad=True) for _ in range(2))
    optimiser = torch.optim.Adam([logits, magnitudes], 0.01)
    encoder = ascent.encoder.build(CPU).eval().requires_grad_(False)
    batches = ascent.neighbourhoods.batches(ascent.space.base, 0, CPU)
    for step in range(ascent.steps):
        images = batches.views(step)[0]
        for weights, values in zip((logits / 0.1).softmax(dim=1), magnitudes.sigmoid(), strict=True):
            images = sum(w * f(images, m) for w, f, m in zip(weights, operations, values, strict=True))
            images = images.clamp(0, 1)
        optimiser.zero_grad()
        (-local_dimension(encoder(images), 16, detach_neighbours=True).log().mean()).backward()
        optimiser.step()
        clock.beat("", 0)


def megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1000


def search_step(root: Path, form: str, size: int, batch: int, steps: int) -> tuple[float, float]:
    """Milliseconds a step, and the peak of memory above what the libraries and one plain batch take."""
    torch.set_num_threads(1)
    keep_freed_memory()
    settings = FORMS.get(form, {}) | {"size": size, "dda.stages": STAGES, "dda.batch_size": batch}
    _, context = open_context(root, "blood_cells", **settings)
    among = neighbourhoods(context, context.train)
    ascent, clock = Ascent(LidObjective, context.encoder, searched_space(context), among, steps, 0), Clock()
    among.batches(context.space.base, 0, CPU).views(0)
    torch.optim.Adam([torch.zeros(1)])
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    if form == "kornia":
        kornia_search(ascent, clock)
    else:
        ascent.run(CPU, clock)
    return clock.milliseconds(), megabytes("VmHWM") - before


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["training", "search"])
    options = arguments.parse_args()
    torch.set_num_threads(1)
    keep_freed_memory()
    if options.only != "search":
        print_head("SimCLR step of 64", "policy", "ms", "bare, ms", "ratio")
        for name, (data, settings, steps) in TRAININGS.items():
            session, context = open_context(options.data, data, **settings)
            for policy in POLICIES[:3] if "encoder" in settings else POLICIES:
                whole, bare = training_step(context, session.fitted(preset(policy)), steps)
                print_row(name, policy, f"{whole:.1f}", f"{bare:.1f}", f"{whole / bare:.2f}")
    if options.only != "training":
        print_head(f"DDA step of {STAGES} stages", "form", "ms", "MB", "speed-up", "share of the memory")
        for name, case in SEARCHES.items():
            for form in ("kornia", "default", "paper"):
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    spent, memory = pool.submit(search_step, options.data, form, *case).result()
                if form == "kornia":
                    plain = spent, memory
                ratios = f"{plain[0] / spent:.1f}", f"{memory / plain[1]:.2f}"
                print_row(name, form, f"{spent:.0f}", f"{memory:.0f}", *ratios)


if __name__ == "__main__":
    main()
