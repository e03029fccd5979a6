"""What a run did, as a paragraph for a paper."""

from augsearch.analysis.history import History
from augsearch.analysis.rungs import ran_a_gradient_search, short_trials
from augsearch.methods.registry import hyperparameters
from augsearch.report.blocks import References, Section, counted
from augsearch.report.citations import DDA, EVOLUTION, HALVING, METHODS, SELFAUGMENT, Paper
from augsearch.report.sentences import fitness_name, frozen_encoder_in_words, listed, metric_name
from augsearch.settings.model import Settings

_PAPERS_OF = {
    "dda": (DDA,),
    "selfaugment": (SELFAUGMENT, DDA),
    "evolve": (EVOLUTION,),
    "random": (EVOLUTION,),
    "auto": (HALVING,),
}
_PROTOCOLS = {
    "linear": "a linear probe (ridge regression) on their frozen features",
    "knn": "a nearest-neighbour classifier on their frozen features",
    "finetune": "fine-tuning with labels",
    "segment": "fine-tuning a DeepLabV3+ on masks",
}
_ENCODERS = {"small": "A small convolutional encoder", "six-conv": "An encoder of six convolutional layers"}
_OPTIMISERS = {
    "adamw": "AdamW",
    "adam": "Adam",
    "sgd": "SGD",
    "nesterov": "SGD with Nesterov momentum",
    "lars": "LARS",
}


def methods_section(history: History) -> Section:
    is_search = history.record.command == "search"
    sentences = [_data(history), *(_search(history) if is_search else ()), _training(history)]
    sentences += _scoring(history)
    papers: list[Paper] = [*(_PAPERS_OF.get(history.settings["strategy"], ()) if is_search else ())]
    papers += [DDA] if history.result.rungs and ran_a_gradient_search(history) else []
    papers += [METHODS[name] for name in _methods(history) if name in METHODS]
    references = References(sorted(paper.reference for paper in papers))
    return Section("methods", "Methods", [" ".join(sentences), references])


def _data(history: History) -> str:
    data, version = history.record.data, history.record.versions.get("augsearch", "")
    counts = [f"{count:,} {'training' if name == 'train' else name}" for name, count in data.images.items()]
    groups = listed([f"{data.groups.get(name, 0):,}" for name in data.images])
    sources = f", from {groups} {data.group_noun}" if data.groups else ""
    return f"We used {f'augsearch {version}'.strip()} on {data.name} ({listed(counts)} images{sources})."


def _search(history: History) -> list[str]:
    settings, result = history.settings, history.result
    strategy, opening = settings["strategy"], "The augmentation policy was searched"
    if strategy in ("dda", "selfaugment"):
        sentences = [f"{opening} {_gradient_search(history)}"]
    elif result.generations:
        how = (
            f"with {EVOLUTION.cited}, over {counted(len(result.generations), 'generation')}"
            if strategy == "evolve"
            else f"at random, among the chromosomes of {EVOLUTION.short} ({EVOLUTION.year})"
        )
        among = listed([_cited(name) for name in settings["methods"]], "or")
        method = f", each with {among}," if len(settings["methods"]) > 1 else ""
        sentences = [
            f"{opening} {how}: {len(history.searched):,} chains of {counted(settings['evolve.genes'], 'operation')}"
            f"{method} were ranked by {fitness_name(result.fitness)}"
            + (
                f" under {frozen_encoder_in_words(settings)}"
                if result.fitness == "lid"
                else f" after {counted(history.searched[0].steps, 'step')} of pretraining"
            )
            + f", and the best {len(result.finalists)} were tried again on new seeds to choose one."
        ]
    elif result.rungs:
        sentences = _climb_and_rounds(history)
    else:
        sentences = [f"{opening} with the strategy {strategy}."]
    if (history.trained.encoder, list(history.trained.size)) != (settings["encoder"], settings["size"]):
        height, width = settings["size"]
        sentences.append(f"The search used the encoder {settings['encoder']} at {height}x{width} px.")
    if result.parts:
        sentences.append(
            "Each part of the found policy was then left out in turn, and the drop in the validation score measured."
        )
    return sentences


def _climb_and_rounds(history: History) -> list[str]:
    result = history.result
    rounds = listed([f"{len(rung.standings)} for {counted(rung.steps, 'step')}" for rung in result.rungs])
    from_dda = f" and one found by {DDA.cited}" * ran_a_gradient_search(history)
    measure = "without labels, by how well a view retrieves its image's other view"
    if result.fitness != "retrieval":
        measure = "on validation data"
    return [
        f"The augmentation policy was searched by editing standard policies{from_dda} in "
        f"{counted(len(short_trials(history)), 'short pretraining')}, scored {measure}.",
        f"The most promising then trained for longer, in the manner of {HALVING.cited}: {rounds}.",
    ]


def _gradient_search(history: History) -> str:
    settings = history.settings
    steps = "" if settings["dda.steps"] is None else f" for {counted(settings['dda.steps'], 'step')}"
    trained = (
        f"under {frozen_encoder_in_words(settings)}, a policy of {counted(settings['dda.stages'], 'stage')} "
        f"was trained{steps}, without labels,"
    )
    argmax = " Each stage then kept only its likeliest choice." * (settings["sampling"] == "argmax")
    if settings["strategy"] == "selfaugment":
        return (
            f"with {SELFAUGMENT.cited}, as adapted by {DDA.short} ({DDA.year}): {trained} to lower the loss of "
            f"predicting rotations while raising the contrastive loss.{argmax}"
        )
    departure = ""
    if settings["dda.gradient"] != "paper":
        drift = ", less a penalty for moving the features far" * (settings["dda.drift_penalty"] > 0)
        departure = (
            " Where DDA differentiates through a blend of all operations, each image drew one at each stage, and "
            f"a choice was credited with the exact change in log LID that it made{drift}."
        )
    return (
        f"with {'a variant of ' * bool(departure)}{DDA.cited}: {trained} to raise the local intrinsic dimension of "
        f"the features (LID; {settings['dda.neighbours']} neighbours in batches of {settings['dda.batch_size']})."
        f"{departure}{argmax}"
    )


def _training(history: History) -> str:
    settings, result, images = history.settings, history.result, history.record.data.images
    development = images["train"] + images["validation"]
    trained, init = history.trained, settings["verdict.init" if history.has_own_verdict_encoder else "init"]
    stored = Settings.model_validate(history.record.settings).updated({"encoder": trained.encoder})
    hyper = hyperparameters(result.method, stored, images=development, pretrained=init is not None)
    names = list(result.policies)
    if result.verdict is not None:
        names[0] = "the found policy"
    seeds = len(result.rows[0].trials)
    start = f", starting from {init}," if init else ""
    encoder = _ENCODERS.get(trained.encoder, f"The encoder {trained.encoder}")
    height, width = trained.size
    return (
        f"{encoder}{start} was pretrained with {_cited(result.method)} under "
        f"{'each of ' * (len(names) > 1)}{listed(names)}, on the training and validation images at "
        f"{height}x{width} px: {counted(trained.steps, 'step')} of {min(settings['batch_size'], development)} "
        f"images, {_OPTIMISERS.get(hyper.optimiser, hyper.optimiser)} with a learning rate of "
        f"{hyper.learning_rate:.2g} ({hyper.schedule} schedule), on {counted(seeds, 'seed')}"
        f"{' that the search never used' * (result.verdict is not None)}."
    )


def _scoring(history: History) -> list[str]:
    if not history.has_scores:
        return ["No labels judged the result."]
    result, protocol = history.result, history.settings["protocol"]
    how = _PROTOCOLS.get(protocol, f"the {protocol} protocol")
    if history.record.data.task == "segmentation" and protocol == "linear":
        how = "a linear probe on their frozen feature maps"
    elif protocol == "linear" and history.settings.get("probe.trained"):
        how = "a linear probe, trained by SGD on their frozen features"
    if (fraction := history.settings.get("label_fraction", 1)) < 1:
        how += f", with {100 * fraction:g}% of the labels"
    unread = ", which the search never read" * (result.verdict is not None)
    sentences = [
        f"The encoders were scored by {how}, in {metric_name(result.metric)} on the test split{unread}."
    ]
    if len(result.rows) > 1 and result.rows[1].gain_interval is not None:
        sentences.append(
            f"Gains are paired by seed, with 95% intervals that cover {history.intervals_cover}."
        )
    return sentences


def _methods(history: History) -> list[str]:
    searched = history.settings["methods"] if history.result.generations else ()
    return list(dict.fromkeys([history.result.method, *searched]))


def _cited(method: str) -> str:
    return METHODS[method].cited if method in METHODS else method
