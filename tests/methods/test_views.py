"""The views that methods take. The expected losses are worked out one image at a time."""

import math
from itertools import permutations
from statistics import mean

import pytest
import torch
from lightly.loss import NegativeCosineSimilarity, NTXentLoss
from lightly.models.modules import NNMemoryBankModule
from torch import nn
from torch.nn.functional import cosine_similarity
from torch.nn.utils import parameters_to_vector
from torch.utils.flop_counter import FlopCounterMode

from augsearch import InputError
from augsearch.encoders.convnets import small
from augsearch.methods.catalogue import method_views
from augsearch.methods.learner import Learner
from augsearch.methods.queue import Queue
from augsearch.methods.registry import METHODS, hyperparameters
from augsearch.methods.simclr import multi_positive_nt_xent
from augsearch.policy.schema import Crop, Policy, View, preset
from augsearch.settings.loading import load_settings
from augsearch.training.monitor import Monitor

CPU, BATCH, TEMPERATURE = torch.device("cpu"), 5, 0.2
PAIRWISE = ["simclr", "moco", "byol", "simsiam", "nnclr"]
SIX = Policy(views=[View(count=2, crop=Crop()), View(count=4, relative_size=0.5, crop=Crop())])


def built(name, *compared, encoder=None, width=12):
    torch.manual_seed(0)
    encoder = encoder or nn.Sequential(nn.Conv2d(3, 3, 1), nn.AdaptiveAvgPool2d(2), nn.Flatten())
    hyper = hyperparameters(name, load_settings(), encoder="small", images=40)
    return Learner(METHODS[name], encoder, width, hyper, compared)


@torch.no_grad()
def shaken(learner):
    """So that no teacher equals its student."""
    for parameter in learner.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    return learner


def networks(learner):
    """From images to the first head's projections: the student's, and the teacher's if there is one."""
    head = learner.heads[0]
    if learner.teacher is None:
        return nn.Sequential(learner.encoder, head.projector), None
    return nn.Sequential(learner.encoder, head.student), nn.Sequential(learner.teacher, head.teacher)


def views_of(*sides):
    return [torch.randn(BATCH, 3, side, side) for side in sides]


def cos(x, y):
    return float(cosine_similarity(x, y, dim=0))


def contrast(anchor, positive, negatives):
    own, *others = (math.exp(cos(anchor, each) / TEMPERATURE) for each in (positive, *negatives))
    return -math.log(own / (own + sum(others)))


def others(i, *views):
    return [view[j] for view in views for j in range(BATCH) if j != i]


def expected_loss(name, learner, views, key):
    method, (student, teacher) = learner.heads[0], networks(learner)
    pairs = [(a, b, i) for a, b in permutations(range(len(views)), 2) for i in range(BATCH)]
    z = [student(view) for view in views]
    if name == "simclr":
        return mean(contrast(z[a][i], z[b][i], others(i, *z)) for a, b, i in pairs)
    if name == "moco":
        keys, queue = teacher(views[key]), method.queue.rows
        return mean(contrast(z[a][i], keys[i], queue) for a, b, i in pairs if b == key)
    p = [method.predictor(each) for each in z]
    if name == "nnclr":
        n = [
            [max(method.queue.rows, key=lambda entry, row=row: cos(entry, row)) for row in each] for each in z
        ]
        both_ways = (((n[a], p[b], i), (p[b], n[a], i)) for a, b, i in pairs)
        return mean(contrast(x[i], y[i], others(i, x, y)) for ways in both_ways for x, y, i in ways)
    targets = [teacher(view) for view in views] if name == "byol" else z
    return mean(-cos(p[a][i], targets[b][i]) for a, b, i in pairs)


@pytest.mark.parametrize(("sides", "key"), [((8, 4), 1), ((8, 4, 4), 0), ((4, 8, 6, 8), 3)])
@pytest.mark.parametrize("name", PAIRWISE)
@torch.no_grad()
def test_the_loss_of_any_views(name, sides, key):
    # In eval mode batch norm treats each image alone, however the views are joined.
    learner, views = shaken(built(name, range(len(sides)))).eval(), views_of(*sides)
    expected = expected_loss(name, learner, views, key)
    assert float(learner(views)) == pytest.approx(expected, abs=1e-5)


def two_view_loss(name, learner, first, second):
    """As lightly's examples write it, except that both views share a pass."""
    head, (student, teacher) = learner.heads[0], networks(learner)
    if name == "moco":
        criterion = NTXentLoss(TEMPERATURE, memory_bank_size=tuple(head.queue.rows.shape))
        criterion.memory_bank.bank = head.queue.rows
        head.queue.position += BATCH
        return criterion(student(first), teacher(second))
    both = torch.cat([first, second])
    z0, z1 = (z := student(both)).chunk(2)
    if name == "simclr":
        return NTXentLoss(TEMPERATURE)(z0, z1)
    p0, p1 = head.predictor(z).chunk(2)
    if name == "nnclr":
        bank = NNMemoryBankModule(tuple(head.queue.rows.shape))
        bank.bank = head.queue.rows
        head.queue.position += BATCH
        n0, n1 = bank(z0.detach()), bank(z1.detach(), update=True)
        return (NTXentLoss(TEMPERATURE)(n0, p1) + NTXentLoss(TEMPERATURE)(n1, p0)) / 2
    t0, t1 = (z.detach() if teacher is None else teacher(both)).chunk(2)
    return (NegativeCosineSimilarity()(p0, t1) + NegativeCosineSimilarity()(p1, t0)) / 2


@pytest.mark.parametrize("name", PAIRWISE)
def test_on_two_views_the_loss_its_gradients_and_the_queue_are_lightlys(name):
    ours, theirs = (shaken(built(name, (0, 1))) for _ in range(2))
    views = views_of(8, 8)
    losses = ours(views), two_view_loss(name, theirs, *views)
    sum(losses).backward()
    torch.testing.assert_close(*losses)
    gradients = ([each.grad for each in learner.parameters()] for learner in (ours, theirs))
    torch.testing.assert_close(*gradients)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("name", METHODS)
def test_the_loss_is_the_mean_of_what_each_head_gives_on_its_own_views(name):
    compared, views = [(0, 1, 2, 3), (0, 2), (1, 2, 3)], views_of(8, 6, 4, 4)
    learner, losses = shaken(built(name, *compared)), []
    for head, positions in zip(learner.heads, compared, strict=True):
        alone = shaken(built(name, range(len(positions))))
        alone.load_state_dict(learner.state_dict(), strict=False)
        alone.heads[0].load_state_dict(head.state_dict())
        losses.append(alone([views[position] for position in positions]))
    assert len({loss.item() for loss in losses}) == 3
    torch.testing.assert_close(learner(views), sum(losses) / 3)


@pytest.mark.parametrize(
    ("name", "student", "teacher"),
    [("simclr", [1, 4], []), ("byol", [1, 4], [1, 4]), ("moco", [4], [1]), ("dino", [1, 4], [1, 1])],
)
def test_a_view_is_encoded_once_for_all_heads_and_one_size_shares_a_pass(name, student, teacher):
    learner, passes = built(name, range(5), range(3)), ([], [])
    for encoder, seen in zip((learner.encoder, learner.teacher), passes, strict=True):
        if encoder is not None:
            encoder.register_forward_pre_hook(lambda _, given, seen=seen: seen.append(len(given[0]) / BATCH))
    learner(views_of(8, 4, 4, 4, 4))
    assert passes == (student, teacher)


@pytest.mark.parametrize("name", ["moco", "byol", "dino"])
def test_the_teachers_of_the_encoder_and_of_every_head_move_once_a_step(name):
    learner = shaken(built(name, (0, 1), (0, 1)))
    pairs = [(learner.teacher, learner.encoder), *((head.teacher, head.student) for head in learner.heads)]
    teachers, students = (nn.ModuleList(side) for side in zip(*pairs, strict=True))
    before, latest = (parameters_to_vector(side.parameters()) for side in (teachers, students))
    learner.after_step()
    torch.testing.assert_close(parameters_to_vector(teachers.parameters()), 0.95 * before + 0.05 * latest)


def test_on_two_views_the_loss_with_many_positives_has_lightlys_gradient():
    torch.manual_seed(0)
    z = torch.randn(2, 7, 4, requires_grad=True)
    ours, theirs = multi_positive_nt_xent(z, 0.3), NTXentLoss(0.3)(*z)
    torch.testing.assert_close(torch.autograd.grad(ours, z), torch.autograd.grad(theirs, z))


@pytest.mark.parametrize("name", ["moco", "nnclr"])
def test_a_queue_gains_one_large_view_of_each_image(name):
    learner, views = built(name, range(3)).eval(), views_of(8, 4, 4)
    head, (student, teacher) = learner.heads[0], networks(learner)
    queue, network = head.queue, student if name == "nnclr" else teacher
    learner(views)
    assert queue.position == BATCH
    torch.testing.assert_close(cosine_similarity(queue.rows[:BATCH], network(views[0])), torch.ones(BATCH))


def test_a_queue_keeps_the_latest_rows_when_a_batch_runs_over_its_end():
    queue = Queue(5, 1)
    for batch in torch.arange(9.0).view(3, 3, 1):
        queue.add(batch)
    assert queue.rows.flatten().tolist() == [5, 6, 7, 8, 4]


@pytest.mark.parametrize("name", PAIRWISE)
def test_small_views_cost_what_their_pixels_cost(name):
    def convolution_flops(*sides):
        learner = built(name, range(len(sides)), encoder=small(3).eval(), width=256)
        with FlopCounterMode(display=False) as counter:
            learner(views_of(*sides))
        return counter.get_flop_counts()["Global"][torch.ops.aten.convolution]

    assert convolution_flops(32, 16, 16, 16, 16) == convolution_flops(32, 32)


@pytest.mark.parametrize("name", METHODS)
def test_six_views_train_as_they_are(context_for, name):
    context = context_for(method=name)
    assert context.space.fitted(SIX) == SIX
    start, _ = context.pretraining(SIX, name, 0, 0).run(CPU, Monitor())
    end, losses = context.pretraining(SIX, name, 2, 0).run(CPU, Monitor())
    assert losses.isfinite().all()
    assert not torch.equal(start.backbone[0].weight, end.backbone[0].weight)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_keeps_its_own_preset_and_refuses_one_view(context_for, name):
    assert sum(view.count for view in preset(name).views) in method_views(name).kept
    with pytest.raises(InputError, match=f"{name} cannot train on 1 view"):
        context_for().pretraining(Policy(views=[View()]), name, 1, 0).run(CPU, Monitor())
