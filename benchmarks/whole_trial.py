"""A whole trial on all cores, beside the loop of lightly's SimCLR example with its own transform and loader workers.

Both train the same network, head, loss, optimiser and schedule for the same steps under SimCLR's policy, and get
the same probe on the test split. lightly's side starts from PIL images in memory, so it pays for no decoding, and
keeps its fastest split of the cores between loader and model. Imports and reading the data are not timed.
"""

import itertools
import statistics
import time

import numpy as np
import torch
from harness import open_context, parser, print_head, print_row, spread
from lightly.loss import NTXentLoss
from lightly.models.modules import SimCLRProjectionHead
from lightly.transforms import SimCLRTransform
from PIL import Image
from torch.utils.data import DataLoader, Dataset

from augsearch.encoders.convnets import small
from augsearch.experiment.judging import held_back_scoring
from augsearch.policy.schema import preset
from augsearch.training.devices import native_precision
from augsearch.training.monitor import Monitor
from augsearch.training.optimisers import rate_factor
from augsearch.trials.executors.worker import keep_freed_memory
from augsearch.trials.objectives import TrainAndScore

CPU = torch.device("cpu")
STEPS, SEEDS = 200, 3


class Views(Dataset):
    def __init__(self, images: list, transform) -> None:
        self.images, self.transform = images, transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int):
        return self.transform(self.images[index])


def with_lightly(session, context, seed: int, steps: int, workers: int, threads: int) -> tuple[float, float]:
    torch.set_num_threads(threads)
    torch.manual_seed(seed)
    samples, card, scoring = context.development, context.encoder.card, held_back_scoring(session)
    images = [Image.fromarray(each.transpose(1, 2, 0)) for each in samples.images(np.arange(len(samples)))]
    hyper = context.pretraining(context.space.base, "simclr", steps, seed).hyper
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (card.mean, card.std))
    started = time.perf_counter()
    # As the example has it at 32 px. The preset's blur, scaled to that size, changes no pixel by 1/255.
    transform = SimCLRTransform(card.size[0], gaussian_blur=0, normalize={"mean": card.mean, "std": card.std})
    loader = DataLoader(Views(images, transform), 64, shuffle=True, drop_last=True, num_workers=workers)
    backbone, criterion = small(3), NTXentLoss(hyper.temperature)
    model = torch.nn.Sequential(
        backbone, SimCLRProjectionHead(256, hyper.hidden_width, hyper.projection_width)
    )
    optimiser = torch.optim.AdamW(model.parameters(), hyper.learning_rate, weight_decay=hyper.weight_decay)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: rate_factor("cosine", step, steps))
    for first, second in itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), steps):
        criterion(model(first), model(second)).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()

    @torch.no_grad()
    def features_of(some, _):
        batches = torch.from_numpy(some.images(np.arange(len(some)))).split(256)
        return torch.cat([backbone.eval()((batch / 255 - mean) / std) for batch in batches]).numpy()

    torch.set_num_threads(2)
    return scoring.score(scoring.probed(features_of)), time.perf_counter() - started


def with_augsearch(session, context, seed: int, steps: int) -> tuple[float, float]:
    torch.set_num_threads(2)
    task = TrainAndScore(
        context.pretraining(preset("simclr"), "simclr", steps, seed), held_back_scoring(session)
    )
    started = time.perf_counter()
    return task.run(CPU, Monitor()).score, time.perf_counter() - started


def main() -> None:
    root = parser(__doc__).parse_args().data
    keep_freed_memory()
    opened = {
        each: open_context(root, "blood_cells", precision=each) for each in {"fp32", native_precision("cpu")}
    }
    splits = [(1, 1), (2, 1), (2, 2)]
    workers, threads = min(splits, key=lambda split: with_lightly(*opened["fp32"], 0, 30, *split)[1])
    theirs = f"lightly, {workers} loader workers, {threads} threads"
    runs = {theirs: [], **{f"augsearch, {precision}": [] for precision in sorted(opened)}}
    for pair in opened.values():
        with_augsearch(*pair, 0, 2)
    for seed in range(SEEDS):
        runs[theirs].append(with_lightly(*opened["fp32"], seed, STEPS, workers, threads))
        for precision, pair in opened.items():
            runs[f"augsearch, {precision}"].append(with_augsearch(*pair, seed, STEPS))
    print_head(f"{STEPS} steps and the probe", "accuracy", "seconds", "speed-up")
    reference = statistics.mean(seconds for _, seconds in runs[theirs])
    for name, results in runs.items():
        scores, seconds = zip(*results, strict=True)
        print_row(name, spread(scores), spread(seconds), f"{reference / statistics.mean(seconds):.1f}")


if __name__ == "__main__":
    main()
