"""What a run did, as a paragraph for a paper."""

from augsearch.analysis.history import History
from augsearch.methods.catalogue import CLOSED_FORM
from augsearch.report.blocks import References, Section
from augsearch.report.citations import DEEPLAB, METHODS, PRESETS, cited_method
from augsearch.report.row_names import row_as_subject, row_in_words
from augsearch.report.sentences import listed, metric_name, percent
from augsearch.report.strategies import report_of
from augsearch.runs.records import FOUND
from augsearch.wording import counted

_PROTOCOLS = {
    "linear": "a linear probe (ridge regression) on frozen features",
    "knn": "a nearest-neighbour classifier on frozen features",
    "finetune": "fine-tuning with labels",
    "segment": "fine-tuning a DeepLabV3+ on masks",
}
_SUPERVISION = {
    "multiclass": "with a classifier on the labels, by cross-entropy,",
    "multilabel": "with a classifier on the labels, by binary cross-entropy,",
    "segmentation": f"with the decoder of {DEEPLAB.cited} on the masks, by cross-entropy,",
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
    presets = {name: paper for name, paper in PRESETS.items() if name in history.result.policies}
    sentences += [f"The {name} preset follows {paper.cited}." for name, paper in presets.items()]
    sentences += _scoring(history)
    papers = [
        *report_of(history).papers(history),
        *(METHODS[name] for name in _methods(history) if name in METHODS),
        *presets.values(),
        *([DEEPLAB] if history.is_supervised and history.record.data.task == "segmentation" else []),
    ]
    references = References(sorted(paper.reference for paper in papers))
    return Section("methods", "Methods, for a paper", [" ".join(sentences), references])


def _data(history: History) -> str:
    data, version = history.record.data, history.record.versions.get("augsearch", "")
    counts = [f"{count:,} {'training' if name == 'train' else name}" for name, count in data.images.items()]
    groups = listed([f"{data.groups.get(name, 0):,}" for name in data.images])
    sources = f", from {groups} {data.group_noun}" if data.groups else ""
    return f"We used {f'augsearch {version}'.strip()} on {data.name} ({listed(counts)} images{sources})."


def _search(history: History) -> list[str]:
    settings, result = history.settings, history.result
    sentences = report_of(history).methods(history)
    if (history.trained.encoder, list(history.trained.size)) != (settings["encoder"], settings["size"]):
        height, width = settings["size"]
        sentences.append(f"The search used the encoder {settings['encoder']} at {height}x{width} px.")
    if result.held_out_folds:
        sentences.append(
            "Each trial of the search held out one of four folds of the labelled training and validation images, "
            "chosen by its seed."
        )
    if result.parts:
        sentences.append(
            "Each part of the found policy was then left out in turn, and the drop in the validation score measured."
        )
    if result.verdict is not None and result.verdict.removals:
        gone = ", and then ".join(each.part for each in result.verdict.removals)
        sentences.append(
            f"Backward elimination on the validation score chose what to leave out of the baseline: {gone}."
        )
    return sentences


def _training(history: History) -> str:
    settings, result, images = history.settings, history.result, history.record.data.images
    development = images["train"] + images["validation"]
    trained, init = history.trained, settings["verdict.init" if history.has_own_verdict_encoder else "init"]
    if result.method == CLOSED_FORM:
        return _closed_form(history)
    hyper = history.trials[result.rows[0].trials[0]].hyperparameters
    names = list(map(row_in_words, result.policies))
    seeds = len(result.rows[0].trials)
    start = f", starting from {init}," if init else ""
    encoder = _ENCODERS.get(trained.encoder, f"The encoder {trained.encoder}")
    height, width = trained.size
    if history.is_supervised:
        how, used = f"trained {_SUPERVISION[history.record.data.task]}", "the labelled"
        batches = f"with a batch size of {settings['batch_size']}"
    else:
        how, used = f"pretrained with {cited_method(result.method)}", "the"
        batches = f"of {min(settings['batch_size'], development)} images"
    whose = " for the encoder" if history.is_supervised and init else ""
    return (
        f"{encoder}{start} was {how} under "
        f"{'each of ' if len(names) > 1 else ''}{listed(names)}, on {used} training and validation images at "
        f"{height}x{width} px: {counted(trained.steps, 'step')} {batches}, "
        f"{_OPTIMISERS.get(hyper['optimiser'], hyper['optimiser'])} with a learning rate of "
        f"{hyper['learning_rate']:.2g}{whose} ({hyper['schedule']} schedule), on {counted(seeds, 'seed')}"
        f"{'' if result.verdict is None else ' that the search never used'}."
    )


def _closed_form(history: History) -> str:
    trained, init = history.trained, history.settings["init"]
    continued = (
        f" For the found policy alone, the last blocks were first pretrained for {counted(trained.steps, 'step')} "
        "of SimCLR."
    )
    return (
        f"The frozen encoder {init or trained.encoder} gave features from several depths at "
        f"{trained.size[0]}x{trained.size[1]} px. For each policy, one linear map was solved in closed form to "
        "make the features of an image's views alike, on training and validation "
        f"images.{continued if trained.steps else ''}"
    )


def scored_by(history: History) -> str:
    """The protocol, in words."""
    protocol = history.settings["protocol"]
    if protocol == "linear" and history.record.data.task == "segmentation":
        return "a linear probe on frozen feature maps"
    if protocol == "linear" and history.settings.get("probe.trained"):
        return "a linear probe, trained by SGD on frozen features"
    return _PROTOCOLS.get(protocol, f"the {protocol} protocol")


def _scoring(history: History) -> list[str]:
    if not history.has_scores:
        return [f"No {'test ' if history.is_supervised else ''}labels judged the result."]
    result, scored, how = history.result, "encoders", scored_by(history)
    if history.is_supervised:
        scored, how = "networks", "their own predictions"
    if (fraction := history.settings.get("label_fraction", 1)) < 1:
        how += f", {'after training ' if history.is_supervised else ''}with {100 * fraction:g}% of the labels"
    unread = "" if result.verdict is None else ", which the search never read"
    if result.folds > 1:
        unread = ", with the whole search repeated without each fold"
    sentences = [
        f"The {scored} were scored by {how}, in {metric_name(result.metric)} on {history.tested}{unread}."
    ]
    if others := [name for name in result.references if name not in result.policies]:
        sentences.append(
            f"On the same images, {listed(others)} {'was' if len(others) == 1 else 'were'} scored by a probe on "
            "several layers."
        )
    if len(result.rows) > 1 and result.rows[1].gain_interval is not None:
        sentences.append(
            f"Gains are paired by seed, with {percent(result.level)} intervals that cover {history.intervals_cover}."
        )
    if result.look > 1:
        sentences.append(
            f"The run was extended after earlier results, so that split has judged it {result.look} times."
        )
    if result.verdict is not None and result.recommended != FOUND:
        sentences.append(
            f"{row_as_subject(result.recommended)} beat the found policy on that split, and was chosen for that reason."
        )
    return sentences


def _methods(history: History) -> list[str]:
    searched = history.settings["methods"] if history.result.generations else ()
    return list(dict.fromkeys([history.result.method, *searched]))
