"""What each part of the two papers is worth, beside injection and simulated wells, to a field with few labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from lcspark import detector
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.support.text_table import aligned
from lcspark.training import fitting
from lcspark.training.config import TrainConfig
from lcspark.training.data.augmenting import generate
from lcspark.training.data.preparing import prepare
from lcspark.training.data.supplements import NO_SUPPLEMENTS, Supplements
from lcspark.training.engines import FIT_HERE, ONE_CORE
from lcspark.training.papers import fields
from lcspark.training.papers.fields import TradeOff, gain, share_caught
from lcspark.training.validation import Study

FALSE_PER_DAY = 1.5
WELLS, HOURS = 30, 24  # that each field's models are tested on
_MODELS = {"svm": "shapelet SVM", "fusion": "fusion network"}
_RECIPES = {"svm": "residuals", "fusion": "network-residuals"}
_FEW, _DRAWN, _BUNDLED = "few labels", "simulated wells", "bundled"
FIELDS = {_FEW: 16, _DRAWN: 4}  # with few labels alone, luck moves a fit far more
_SIMULATION = {"wells": 2000, "windows": 60_000}
_SETTINGS: dict[tuple[str, str], dict[str, Any]] = {
    (_FEW, "svm"): {},
    (_FEW, "fusion"): {"iterations": 600},
    (_DRAWN, "svm"): {"C": 1, "gamma": 0.02, "centres": 300},
    (_DRAWN, "fusion"): {"iterations": 1500},
}
_FACTOR, _GAN_ITERATIONS = 2, 600
_GANS: dict[str, dict[str, Any]] = {
    "timegan": {"batch_size": 32, "learning_rate": 0.003},
    "rcgan": {"batch_size": 64},
}
Results = Mapping[tuple[str, str, str], Sequence[TradeOff]]  # by start, kind and part: one for each field


@dataclass(frozen=True)
class Part:
    words: str
    change: dict[str, dict[str, Any]]  # to the tables of a training file; `settings` are the model's
    kinds: tuple[str, ...] = tuple(_MODELS)
    is_removed: bool = False  # the model has it from the start, and the change takes it away


def _adding(words: str, generator: str, kinds: tuple[str, ...] = tuple(_MODELS)) -> Part:
    return Part(words, {"augmentation": {"generator": generator, "factor": _FACTOR}}, kinds)


_AS_IT_IS = Part("", {})
_WAVELETS = Part("wavelets", {"recipe": {"wavelets": {"bands": []}}}, is_removed=True)
_SHAPELETS = Part("three shapelets", {"recipe": {"shapelets": {"count": 0}}}, ("svm",), is_removed=True)
_ONLINE = Part("online updating", {"online": {"enabled": True}}, ("svm",))
_INJECTION = _adding("injection", "injection")
# Each GAN serves its own paper's model.
PARTS = {
    _FEW: [
        _WAVELETS,
        _SHAPELETS,
        _ONLINE,
        _adding("oversampling", "oversample", ("fusion",)),  # to an SVM, it is only a larger C
        _adding("TimeGAN", "timegan", ("fusion",)),
        _adding("RCGAN", "rcgan", ("svm",)),
        _INJECTION,
    ],
    _DRAWN: [_WAVELETS, _SHAPELETS, _ONLINE],
}


def tables(n_wells: int, hours: int, seed: int, iterations: int | None, progress: Progress = no_progress) -> str:
    iterations, results, done = iterations or _GAN_ITERATIONS, defaultdict(list), count(1)
    fits = (FIELDS[start] * len(part.kinds) for start, parts in PARTS.items() for part in (_AS_IT_IS, *parts))
    total = FIELDS[_FEW] + sum(fits)
    for key, trade_off in measured(n_wells, hours, seed, iterations):
        results[key].append(trade_off)
        progress(next(done), total)
    return as_tables(results, iterations)


def measured(n_wells: int, hours: int, seed: int, iterations: int) -> Iterator[tuple[tuple[str, str, str], TradeOff]]:
    """Field by field. The models of one start share their shapelets, and all fields the simulated wells."""
    simulated = NO_SUPPLEMENTS.completed([], [_config(_DRAWN, "svm", _AS_IT_IS, seed, 1)], ONE_CORE.run_plan).simulated
    for number in range(FIELDS[_FEW]):
        own_seed, others = (seed + number) % 2**31, fields.other_wells(number, seed, n_wells, hours)
        yield (_BUNDLED, "", ""), TradeOff.of(detector.load_model().scorer, others)
        leader = _config(_FEW, "svm", _INJECTION, own_seed, iterations)  # the SVM looks back furthest
        study = Study.in_memory(fields.field_with_few_labels(number, seed), leader).supplemented([leader])
        for start in (it for it in PARTS if number < FIELDS[it]):
            supplements = Supplements(simulated if start == _DRAWN else None, study.supplements.injected)
            shared = prepare(study.windows, leader, ONE_CORE, supplements)
            for part in (_AS_IT_IS, *PARTS[start]):
                for kind in part.kinds:
                    config = _config(start, kind, part, own_seed, iterations)
                    generated = generate(config.recipe, shared.windows, config, FIT_HERE, supplements)
                    scorer = fitting.fit_prepared(replace(shared, generated=generated), config).scorer
                    yield (start, kind, part.words), TradeOff.of(scorer, others)


def _config(start: str, kind: str, part: Part, seed: int, iterations: int) -> TrainConfig:
    given: dict[str, Any] = dict(part.change, seed=seed)
    given["model"] = {"kind": kind, "settings": _SETTINGS[start, kind] | given.pop("settings", {})}
    given["recipe"] = {"name": _RECIPES[kind]} | given.get("recipe", {})
    if gan := _GANS.get(given.get("augmentation", {}).get("generator")):
        given["augmentation"] = given["augmentation"] | {"settings": gan | {"iterations": iterations}}
    return TrainConfig.model_validate(given | ({"simulation": _SIMULATION} if start == _DRAWN else {}))


def as_tables(results: Results, iterations: int) -> str:
    def worth(start: str, kind: str, part: Part) -> str:
        if kind not in part.kinds:
            return ""
        changed, plain = results[start, kind, part.words], results[start, kind, ""]
        return gain(plain, changed, FALSE_PER_DAY) if part.is_removed else gain(changed, plain, FALSE_PER_DAY)

    titles = {
        _FEW: f"With {fields.LABELLED_LOSSES} labelled losses",
        _DRAWN: f"With {_SIMULATION['wells']:,} simulated wells too",
    }
    texts, bundled = [], results[_BUNDLED, "", ""]
    for start, parts in PARTS.items():
        rows = [[titles[start], *_MODELS.values()]]
        rows.append(["caught", *(share_caught(results[start, kind, ""], FALSE_PER_DAY) for kind in _MODELS)])
        rows += [[part.words, *(worth(start, kind, part) for kind in _MODELS)] for part in parts]
        if start == _FEW:
            pairs = ((results[_DRAWN, kind, ""], results[_FEW, kind, ""][: FIELDS[_DRAWN]]) for kind in _MODELS)
            gains = (gain(*pair, FALSE_PER_DAY) for pair in pairs)
            rows.append([_DRAWN, *gains])
        texts.append(aligned(rows))
    notes = (
        f"Each part's worth is in points of the share caught at {FALSE_PER_DAY} false alarms a day, with its 95% "
        f"interval over {len(bundled)} simulated fields, or the first {FIELDS[_DRAWN]} for simulated wells.\n"
        f"They are tested on {sum(it.losses for it in bundled):,} "
        f"losses in other wells, of which the bundled model catches {share_caught(bundled, FALSE_PER_DAY)}.\n"
        f"Budget: each GAN has {iterations:,} iterations, and each generator adds {_FACTOR} windows for each real one"
    )
    return "\n\n".join([*texts, notes])
