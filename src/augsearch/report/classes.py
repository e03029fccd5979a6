"""Which classes pay: the gain in each, for any number of them."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from augsearch.analysis.history import History
from augsearch.report.blocks import Block, Caution, Figure, Section, Table, number
from augsearch.report.charts import BLUE, GREY, RED, chart, height_for, name_rows
from augsearch.report.class_sentences import class_measure, hurt_classes
from augsearch.report.row_names import row_in_words, row_label
from augsearch.report.sentences import percent, span
from augsearch.runs.class_gains import ByClass, ClassGain, gains_by_class
from augsearch.scoring.intervals import FEWEST_GROUPS

_MOST_ROWS, _BEST_ROWS = 20, 5
_FEW_GROUPS = "*"


def classes_sections(history: History) -> list[Section]:
    """None for a run that compares nothing, has no labels, or was made before classes were stored."""
    record = history.record
    if not (comparisons := gains_by_class(record)):
        return []
    blocks: list[Block] = [_introduction(history, comparisons)]
    if any(gain.is_clear for each in comparisons for gain in each.classes):
        blocks += map(Caution, hurt_classes(record, with_parts=True))
    elif any(gain.own.p is not None for each in comparisons for gain in each.classes):
        blocks.append(
            "No class is clearly worse off. Where a bar is long, the class has too few test images to be sure."
        )
    blocks.append([_chart(history, each) for each in comparisons])
    blocks += [_table(history, each) for each in comparisons]
    return [Section("classes", "Gain in each class", blocks)]


def _introduction(history: History, comparisons: Sequence[ByClass]) -> str:
    result, noun = history.result, history.record.data.group_noun
    classes = [gain.own for each in comparisons for gain in each.classes]
    said = (
        f"A policy can help on average and ruin one class. These are the gains in each class's "
        f"{class_measure(result.metric)} on {history.tested}. Each bar is a {percent(result.level)} "
        "interval for that class alone, so among many classes, a few bars will miss 0 by chance. A difference is "
        "called clear only if it is too large for that."
    )
    if any(each.interval and not each.covers_groups for each in classes):
        said += (
            f" The result of a class marked {_FEW_GROUPS} holds for its test {noun} alone, which are too few to speak "
            "for others."
        )
    elif any(each.interval and each.groups < FEWEST_GROUPS for each in classes):
        said += (
            f" For a class that occurs in fewer than {FEWEST_GROUPS} test {noun}, the interval assumes that they "
            "differ from each other as much as in the other classes."
        )
    if any(each.interval is None for each in classes):
        said += f" A class has no bar unless there are 2 seeds and {FEWEST_GROUPS} test images of it."
    return said


def _title(comparison: ByClass) -> str:
    if comparison.part is not None:
        return f'The effect of "{comparison.part}" in your baseline'
    return f"Gain of {row_in_words(comparison.policy)} over {row_in_words(comparison.against)}"


def _name(gain: ClassGain) -> str:
    return f"{gain.name} {_FEW_GROUPS}" if gain.own.interval and not gain.own.covers_groups else gain.name


def _drawn(classes: Sequence[ClassGain]) -> list[ClassGain]:
    """Of many, the clear losses first, then the two ends."""
    worst = sorted(classes[:-_BEST_ROWS], key=lambda each: not (each.is_clear and each.gain < 0))
    return sorted([*worst[: _MOST_ROWS - _BEST_ROWS], *classes[-_BEST_ROWS:]], key=lambda each: each.gain)


def _chart(history: History, comparison: ByClass) -> Figure:
    drawn, count = _drawn(comparison.classes), len(comparison.classes)
    kinds = {
        "clear loss": ("D", RED, comparison.clear_losses),
        "clear gain": ("s", BLUE, comparison.clear_gains),
        "other classes": ("o", GREY, [each for each in drawn if not each.is_clear]),
    }
    has_legend = any(each.is_clear for each in drawn)

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=GREY, lw=1)
        for kind, (shape, shade, members) in kinds.items():
            if rows := {row: each for row, each in enumerate(drawn) if each in members}:
                gains = [each.gain for each in rows.values()]
                axes.plot(gains, list(rows), shape, color=shade, label=kind if has_legend else None)
            if bars := {row: ends for row, each in rows.items() if (ends := each.own.interval)}:
                lows, highs = zip(*bars.values(), strict=True)
                axes.hlines(list(bars), lows, highs, color=shade, lw=1.5)
        if count > len(drawn):
            axes.axhline(len(drawn) - _BEST_ROWS - 0.5, color=GREY, lw=0.8, ls=":")
        name_rows(axes, list(map(_name, drawn)))
        axes.set_xlabel(f"gain in {class_measure(history.result.metric)}, points")

    loser = "the part hurts" if comparison.part else f"{row_in_words(comparison.policy)} does worse in"
    caption = f"Left of 0, {loser} the class."
    if count > len(drawn):
        caption += (
            f" Of {count:,} classes, the {_BEST_ROWS} best are below the dotted line. Above it are the clear losses, "
            "and the worst of the others where there is room. The table has them all."
        )
    return chart(_title(comparison), caption, draw, height_for(len(drawn)))


def _table(history: History, comparison: ByClass) -> Table:
    result = history.result
    rows = [
        [
            _name(each),
            f"{each.own.images:,}",
            number(each.own.score),
            number(each.score_against, "z.1f"),
            number(each.gain, "+z.1f"),
            span(each.own.interval),
            ("loss" if each.gain < 0 else "gain") if each.is_clear else "",
        ]
        for each in comparison.classes
    ]
    sides = [row_label(comparison.policy), row_label(comparison.against)]
    sides = sides if comparison.part is None else ["With it", "Without it"]
    heads = ["Class", "Test images", *sides, "Gain", f"{percent(result.level)} interval", "Clear"]
    caption = (
        f"Scores are in points of {class_measure(result.metric)}. tables/classes.csv holds these numbers."
    )
    if comparison.unscored:
        caption += f" There are no test images to score {', '.join(comparison.unscored)}."
    return Table(heads, rows, f"{_title(comparison)}, as a table", caption, folded=True)
