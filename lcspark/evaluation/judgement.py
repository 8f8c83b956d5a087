"""A new model beside the bundled one, on the same wells: what is printed, and what its manifest records."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel

from lcspark.evaluation.comparing import Difference, Verdict, WellCounts, difference
from lcspark.evaluation.figures import Estimate, Figures
from lcspark.evaluation.tally import WellTally

BUNDLED = "bundled model"
SEMI_SYNTHETIC = "The figures are semi-synthetic: they rest on losses injected into copies of the wells."
_VERBS = {"better": "did better than", "worse": "did worse than", "tie": "ties with", "unclear": "may be better than"}


class Judgement(BaseModel):
    """Each field is a key of the manifest."""

    figures: Figures
    bundled_figures: Figures | None = None  # release 0.1.0 recorded only the model's own
    over_bundled: Difference | None = None
    over_bundled_in_trials: Difference | None = None  # of a sweep's winner, on the wells that it was chosen on
    injected_losses: bool = False

    @classmethod
    def of(cls, own: Sequence[WellTally], bundled: Sequence[WellTally], allowed_per_day: float, injected: bool) -> Self:
        first, second = ([WellCounts.of(tally) for tally in tallies] for tallies in (own, bundled))
        return cls(
            figures=Figures.of(own),
            bundled_figures=Figures.of(bundled),
            over_bundled=difference([first], [second], allowed_per_day),
            injected_losses=injected,
        )

    @classmethod
    def recorded(cls, manifest: Mapping[str, Any]) -> Self | None:
        return cls.model_validate(manifest) if manifest.get("figures") else None

    @property
    def standing(self) -> Verdict | None:
        """The new model has to prove itself, so one that is far behind is worse even if that may be chance.

        A sweep's trials flatter their winner, so they can count against it but never for it.
        """
        if not self.over_bundled:
            return None
        verdict, differences = self.over_bundled.verdict, (self.over_bundled, self.over_bundled_in_trials)
        is_behind = any(it and it.value < 0 and it.verdict != "tie" for it in differences)
        return "worse" if is_behind and verdict != "better" else verdict

    def columns(self, name: str) -> list[tuple[str, Figures]]:
        """For `side_by_side`."""
        return [(name, self.figures), *([(BUNDLED, self.bundled_figures)] if self.bundled_figures else [])]

    def numbers(self) -> dict[str, float | None]:
        """Every figure and the ends of its interval, by a name that could head a column."""
        estimates: dict[str, Estimate | Difference] = dict(self.figures.estimates)
        if self.bundled_figures and self.over_bundled:
            estimates |= {f"bundled_{name}": it for name, it in self.bundled_figures.estimates.items()}
            estimates["score_over_bundled"] = self.over_bundled
        return {
            name + ending: number
            for name, it in estimates.items()
            for ending, number in (("", it.value), ("_low", it.low), ("_high", it.high))
        }

    @property
    def in_words(self) -> str:
        """To follow the model's name."""
        if not self.standing:
            return "was not compared with the bundled model"
        losses = " on injected losses" if self.injected_losses else ""
        is_sure = any(it and it.verdict == "worse" for it in (self.over_bundled, self.over_bundled_in_trials))
        doubt = ", perhaps by chance" if self.standing == "worse" and not is_sure else ""
        words = f"{_VERBS[self.standing]} the bundled model{losses}{doubt}: its score minus the bundled model's is"
        in_trials = f", and {self.over_bundled_in_trials} in the trials" if self.over_bundled_in_trials else ""
        return f"{words} {self.over_bundled} on wells held out{in_trials}"
