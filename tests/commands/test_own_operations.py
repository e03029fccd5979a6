from pathlib import Path

import pytest
import torch

import augsearch
from augsearch.augment import functions
from augsearch.policy import operations
from augsearch.policy.schema import Choice, Policy, Step, View
from augsearch.strategies.evolve.chromosomes import gene_pool
from augsearch.strategies.gradient.search import searched_space
from tests.strategies.rehearsed import rounds_of

MODULE = """
import augsearch

def dim(images, share):
    return images * (1 - {factor} * share.view(-1, 1, 1, 1))

augsearch.register_operation("dim", dim, neutral=0, bounds=(0, 1))
"""


@pytest.fixture(autouse=True)
def forgetting(monkeypatch):
    monkeypatch.setattr(operations, "_REGISTRY", dict(operations._REGISTRY))
    monkeypatch.setattr(functions, "_FUNCTIONS", dict(functions._FUNCTIONS))
    monkeypatch.setattr(functions, "_OWN", {})


def always(name, magnitude):
    stage = (Choice(p=1, ops=(Step(op=name, range=(magnitude, magnitude)),)),)
    return Policy(views=(View(count=2, stages=(stage,)),))


def test_a_worker_runs_an_operation_from_a_file_and_a_changed_one_is_refused(quick, tmp_path):
    module, policy = tmp_path / "users_operations.py", tmp_path / "policy.json"
    module.write_text(MODULE.format(factor="1"))
    always("brightness", 0.5).save(policy)
    policy.write_text(policy.read_text().replace("brightness", "dim"))
    with pytest.raises(augsearch.InputError, match="Unknown operation 'dim'"):
        Policy.load(policy)

    settings = {"operation_modules": str(module), "inline": False}
    run = quick("compare", [policy, always("brightness", 0.5)], seeds=1, workers=1, settings=settings)

    assert run.rows[0].scores == run.rows[1].scores
    module.write_text(MODULE.format(factor="0.50"))
    with pytest.raises(augsearch.InputError, match="own operations"):
        quick("compare", [policy, always("brightness", 0.5)], seeds=1, settings=settings)


def test_every_strategy_draws_from_a_registered_operation(context_for):
    augsearch.register_operation("lift", lambda x, m: x + m.view(-1, 1, 1, 1), neutral=0, bounds=(0, 0.5))
    context = context_for(**{"dda.operations": "paper"})

    assert "lift" in searched_space(context).names
    assert "lift" in repr(gene_pool(context.space, ["simclr"], context.settings.evolve))
    view = augsearch.Augmenter(always("lift", 0.25), 8)(torch.zeros(1, 3, 8, 8))[0]
    assert view.unique().tolist() == [0.25]


@pytest.mark.parametrize(
    ("name", "bounds", "cause"),
    [("blur", (0, 1), "built-in"), ("a b", (0, 1), "must be a word"), ("fog", (1, 2), "around its neutral")],
)
def test_a_bad_registration_is_refused(name, bounds, cause):
    with pytest.raises(augsearch.InputError, match=cause):
        augsearch.register_operation(name, torch.add, neutral=0, bounds=bounds)


def test_a_missing_module_is_named(context_for):
    with pytest.raises(augsearch.InputError, match="operation_modules=nowhere"):
        context_for(operation_modules="nowhere")


def test_the_stain_example_is_searched_and_trained_with(quick):
    example = Path(__file__).parents[2] / "examples" / "stain_operation.py"
    others = [each.name for each in operations.operations()]
    settings = {"operation_modules": example, "exclude": others, "dda.stages": 1, "dda.batch_size": 20}

    run = quick("search", strategy="dda", no_labels=True, settings=settings)

    ((choice,),) = run.policy.views[0].stages
    assert choice.ops[0].op == "stain_density"
    view = augsearch.Augmenter(always("stain_density", 2), 8)(torch.full((3, 8, 8), 0.5))[0]
    assert view.unique().tolist() == [0.25]
    assert "from stain_operation import stain_density" in augsearch.export(run, "torchvision")


def test_an_operations_key_follows_the_values_that_it_closes_over():
    def code_with(factor):
        augsearch.register_operation("fog", lambda x, m: x * factor, neutral=0, bounds=(0, 1))
        return operations.operation("fog").code

    assert code_with(0.1) == code_with(0.1) != code_with(0.5)


def test_an_operation_in_numpy_passes_the_gradient_on():
    augsearch.register_operation(
        "half", lambda x, m: torch.from_numpy(x.numpy() / 2), neutral=0, bounds=(0, 1)
    )
    images = torch.full((1, 1, 2, 2), 0.5, requires_grad=True)
    result = functions.apply_operation("half", images, torch.ones(1), torch.zeros(1, dtype=torch.int64))
    result.sum().backward()
    assert (result.unique().item(), images.grad.unique().item()) == (0.25, 1)


def test_an_operation_that_a_run_does_not_use_changes_none_of_its_keys(quick):
    before = quick("compare", ["crop"], seeds=1).rows[0].trials
    augsearch.register_operation("lift", torch.add, neutral=0, bounds=(0, 0.5))

    assert quick("compare", ["crop"], seeds=2).rows[0].trials[:1] == before


def test_a_changed_operation_changes_the_keys_of_the_trials_that_use_it(context_for):
    def keys(function):
        augsearch.register_operation("lift", function, neutral=0, bounds=(0, 0.5))
        context = context_for(**{"dda.steps": 2, "dda.encoder_steps": 2})
        _, (ascent,), _ = rounds_of("dda", context)
        return {ascent.key, context.validation_trial(always("lift", 0.2), "simclr", 2, 0, "search", "").key}

    assert keys(torch.add).isdisjoint(keys(torch.sub))
