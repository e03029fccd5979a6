import dataclasses

import pytest
import torch

from augsearch.augment.functions import apply_operation
from augsearch.augment.relaxed import RelaxedPolicy
from augsearch.policy.operations import operation, operations
from tests.augment.policies import bare_space

STEPWISE = {"solarize", "posterize", "equalize", "erase", "clahe", "jpeg", "downscale"}
SMOOTH = [record.name for record in operations() if record.name not in STEPWISE]


def relaxed_over(names=None, stages=1, magnitudes="anchored", temperature=1.0):
    space = bare_space() if names is None else bare_space().only(names)
    return RelaxedPolicy(space, stages, temperature=temperature, magnitudes=magnitudes, seed=0)


@pytest.mark.parametrize("name", SMOOTH)
def test_smooth_operations_pass_gradcheck(name):
    torch.manual_seed(0)
    images = (0.3 + 0.3 * torch.rand(2, 3, 5, 5, dtype=torch.float64)).requires_grad_()
    low, high = {"blur": (0.1, 0.25), "motion_blur": (0.2, 0.25)}.get(name, operation(name).search_range)
    magnitudes = (low + (high - low) * torch.tensor([0.31, 0.63], dtype=torch.float64)).requires_grad_()

    def apply(images, magnitudes):
        return apply_operation(name, images, magnitudes, torch.tensor([1, 2]))

    assert torch.autograd.gradcheck(apply, (images, magnitudes), fast_mode=True)


def test_the_blend_passes_gradcheck_through_two_stages():
    relaxed = relaxed_over(["contrast", "hue", "rotate"], stages=2, magnitudes="free").double()
    images = 0.4 + 0.2 * torch.rand(
        2, 3, 5, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0)
    )
    draws = relaxed.draw(2, (0,))
    assert torch.autograd.gradcheck(lambda *_: relaxed.blend(images, draws), tuple(relaxed.parameters()))


def test_posterize_and_solarize_gradients_on_paper():
    pixel = torch.full((1, 1, 1, 1), 0.7, requires_grad=True)

    def value_and_gradients(name, magnitude):
        magnitude = torch.tensor([magnitude], requires_grad=True)
        value = apply_operation(name, pixel, magnitude, torch.tensor([0]))
        return [found.item() for found in (value, *torch.autograd.grad(value, (pixel, magnitude)))]

    # Two bits keep 2/4, and three keep 5/8.
    assert value_and_gradients("posterize", 2.2) == pytest.approx([0.5, 1, 5 / 8 - 2 / 4])
    # The sigmoid's slope one softness from its middle is 0.1966 / 0.05; inverting moves this pixel by -0.4.
    assert value_and_gradients("solarize", 0.65) == pytest.approx([0.3, -1, 0.4 * 0.1966 / 0.05], rel=1e-3)


@pytest.mark.parametrize("way", ["blend", "drawn"])
@pytest.mark.parametrize("magnitudes", ["constant", "anchored", "free"])
def test_gradients_reach_every_choice_and_magnitude(images, way, magnitudes):
    relaxed = relaxed_over(stages=2, magnitudes=magnitudes)
    searched = relaxed.space.operations
    everyone = torch.stack([torch.arange(1 + len(searched)).roll(-stage) for stage in range(2)])
    draws = dataclasses.replace(relaxed.draw(everyone.shape[1], (0,)), choices=everyone)
    views = getattr(relaxed, way)(images[everyone[0] % 8] / 255, draws)
    (views * torch.randn(views.shape, generator=torch.Generator().manual_seed(0))).sum().backward()

    if way == "drawn":
        assert relaxed.logits.grad is None
    else:
        assert (relaxed.logits.grad.abs() > 0).all()
    for s, gradient in zip(searched, relaxed.raw_ends.grad.unbind(1), strict=True):
        both = magnitudes == "free" or (magnitudes == "anchored" and s.anchor is None)
        assert (gradient.abs() > 0).tolist() == 2 * [[s.has_magnitude, s.has_magnitude and both]], s.name


def test_the_three_ways_on_paper():
    relaxed = relaxed_over(["brightness"], magnitudes="constant", temperature=0.5)
    relaxed.logits.data[0, 1] = 0.5 * torch.tensor(3.0).log()  # probabilities of 1/4 and 3/4
    relaxed.raw_ends.data[:] = torch.tensor(2 / 9).logit()  # 0.1 + 1.8 x 2/9 = 0.5
    images = torch.full((2, 3, 1, 1), 0.8)
    draws = dataclasses.replace(relaxed.draw(2, (0,)), choices=torch.tensor([[1, 0]]))
    assert relaxed.blend(images, draws)[:, 0].flatten().tolist() == pytest.approx([0.5, 0.5])
    assert relaxed.drawn(images, draws)[:, 0].flatten().tolist() == pytest.approx([0.4, 0.8])
    relaxed.blend(images, draws).mean().backward()
    # p (1 - p) (0.4 - 0.8) / temperature
    assert relaxed.logits.grad[0].tolist() == pytest.approx([0.15, -0.15])


def test_magnitudes_are_drawn_inside_the_range_that_is_saved():
    relaxed = relaxed_over(["brightness"])
    relaxed.raw_ends.data[:] = torch.tensor(2 / 9).logit()
    draws = dataclasses.replace(relaxed.draw(2000, (0,)), choices=torch.ones(1, 2000, dtype=torch.long))
    factors = 2 * relaxed.drawn(torch.full((2000, 1, 1, 1), 0.5), draws).detach().flatten()
    assert factors.quantile(torch.tensor([0, 0.5, 1])).tolist() == pytest.approx([0.5, 0.75, 1], abs=0.02)
    assert relaxed.to_policy().views[0].stages[0][0].ops[0].range == (0.5, 1.0)


def test_choices_follow_the_probabilities_and_rare_ones_are_not_saved():
    relaxed = relaxed_over(["hue", "grey", "blur"])
    assert relaxed.probabilities().tolist() == [[0.25] * 4]
    relaxed.logits.data[0] = torch.tensor([0.195, 0.2, 0.005, 0.6]).log()
    draws = relaxed.draw(20_000, (0,))
    assert (draws.choices[0].bincount() / 20_000).tolist() == pytest.approx(
        [0.195, 0.2, 0.005, 0.6], abs=0.01
    )
    assert draws.signs[0].mean(dim=1).tolist() == pytest.approx([0, 1, 1], abs=0.02)
    (stage,) = relaxed.to_policy().views[0].stages
    assert [(c.p, c.ops[0].op, c.ops[0].random_sign) for c in stage] == [
        (0.6, "blur", False),
        (0.2, "hue", True),
    ]


@pytest.mark.parametrize("raw", [-50.0, 50.0])
def test_a_saturated_search_still_saves_a_policy_within_bounds(raw):
    relaxed = relaxed_over(stages=3, magnitudes="free")
    relaxed.raw_ends.data[:] = raw
    relaxed.logits.data[:, 0] = -100
    bounds = {s.name: (s.low, s.high) for s in relaxed.space.operations}
    for stage in relaxed.to_policy().views[0].stages:
        assert sum(choice.p for choice in stage) == pytest.approx(1)
        for (step,) in (choice.ops for choice in stage if choice.ops[0].range):
            assert step.range[0] == pytest.approx(bounds[step.op][raw > 0], rel=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (8, 8)])
def test_gradients_are_finite_in_half_precision_and_on_tiny_flat_views(dtype, size):
    relaxed = relaxed_over(stages=2)
    images = torch.tensor([0, 0.5, 1]).view(3, 1, 1, 1).expand(3, 3, *size).to(dtype).requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        views = relaxed.blend(images, relaxed.draw(3, (0,)))
    views.float().square().sum().backward()
    assert views.dtype == dtype
    assert all(
        tensor.isfinite().all() for tensor in (views, images.grad, relaxed.logits.grad, relaxed.raw_ends.grad)
    )
