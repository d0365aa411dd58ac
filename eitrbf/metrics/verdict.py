"""How far each frame's image can be trusted, in one word and a reason.

`benchmarks/verdicts.py` measures how often they are right. The limits here were chosen on its seed 100.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from eitrbf.metrics.quality import Figures
from eitrbf.readers.change import Change

Contents = Literal["objects", "lungs", "own phantoms"]  # That the method has learnt to expect.
ACCEPTED = ("good", "fair")
# Each limit is named for the word that a frame gets beyond it. `Figures`, `Change` and `Reference` define the figures.
_FAIR_MISFIT = 0.08
_POOR_MISFIT = 0.3
# A faint change may leave more: this RMS, which a moved electrode or a soft wall gives, up to the next misfit.
_DRIFT = 0.04
_POOR_FAINT_MISFIT = 0.75
_FAIR_SIGNIFICANCE = 70
_NOISY_SIGNIFICANCE = 8
_UNCHANGED_SIGNIFICANCE = 5.5  # Noise alone passes it in about one frame of 10,000.
_NOISY_NOISE = 0.05
_FAIR_ALIVE = 0.9
_POOR_ALIVE = 0.5
_FAIR_UNEVENNESS = 0.04
_POOR_UNEVENNESS = 0.18
_FAIR_GAINS = (0.12, 0.65)  # As logarithms. Less is drift, and more is another unit or current.
_FAIR_OBJECTS = 3
_FAIR_ELONGATION = 1.35
# One in ten, and one in a hundred, of the simulated chests' images leave more.
_FAIR_CHEST_MISFIT = 0.66
_POOR_CHEST_MISFIT = 0.95
_FLAT = -0.6  # A steepness against the standard chest.
_UNEXPLAINED = "The image leaves part of the change unexplained."


class _Rule(NamedTuple):
    applies: np.ndarray | bool
    word: str
    reason: str


@dataclass(frozen=True, eq=False)
class Quality:
    change: Change
    figures: Figures
    holds: Contents = "objects"

    @cached_property
    def words(self) -> np.ndarray:
        """(n,)"""
        return np.array([rule.word for rule in self._rules])[self._first_rule]

    @property
    def verdict(self) -> str:
        """The word and its reason, for the frame that changed most."""
        rule = self._rules[self._first_rule[self.most_changed]]
        return f"{rule.word}. {rule.reason}".strip()

    @cached_property
    def most_changed(self) -> int:
        """The index of that frame. One that is spoilt gives way to any that is good or fair."""
        is_accepted = np.isin(self.words, ACCEPTED)
        eligible = is_accepted if is_accepted.any() else self.change.usable
        return int(np.where(eligible, self.change.size, -1).argmax())

    @cached_property
    def _first_rule(self) -> np.ndarray:
        return np.argmax([np.broadcast_to(rule.applies, len(self.change)) for rule in self._rules], axis=0)

    @cached_property
    def _rules(self) -> list[_Rule]:
        """A frame gets the first that applies."""
        change = self.change
        figures = self.figures
        alive = change.alive.mean(axis=1)
        is_lost_in_errors = figures.significance < _UNCHANGED_SIGNIFICANCE
        is_noisy = change.noise > _NOISY_NOISE * (1 + change.size)
        leads = ", and ".join(f"{one} and {other}" for one, other in change.reference.swapped_leads)
        return [
            _Rule(~change.usable, "unusable", "The frame is missing, or is not of the reference's body."),
            _Rule(bool(leads), "poor", f"Leads {leads} seem to be swapped. Correct that, and measure again."),
            _Rule(
                alive < _POOR_ALIVE, "poor", "Most channels are dead, so objects may be missing or misplaced."
            ),
            _Rule(
                is_lost_in_errors & ~is_noisy & (change.size < _DRIFT + 2 * change.noise),
                "unchanged",
                "No change stands out from the noise, so the image shows nothing real.",
            ),
            _Rule(
                is_lost_in_errors & (change.size > _DRIFT + 2 * change.noise),
                "poor",
                "The change is unlike any that objects make. Check the wiring.",
            ),
            _Rule(
                change.usual.confuses_mirror_images,
                "ambiguous",
                "This pattern cannot tell an object from its mirror image, so it may be on either side.",
            ),
            _Rule(
                is_noisy | (figures.significance < _NOISY_SIGNIFICANCE),
                "noisy",
                "Trust only large, strong features.",
            ),
            *(self._chest_rules() if self.holds == "lungs" else self._tank_rules()),
            _Rule(True, "good", ""),
        ]

    def _chest_rules(self) -> list[_Rule]:
        misfit = self.figures.smooth_misfit
        return [
            _Rule(
                self.change.reference.steepness < _FLAT,
                "poor",
                "The voltages are those of a flat body, such as a tank. Only lungs can be drawn, whatever it holds.",
            ),
            _Rule(misfit > _POOR_CHEST_MISFIT, "poor", "Air in the lungs does not explain the change."),
            self._dead_channel_rule(),
            _Rule(misfit > _FAIR_CHEST_MISFIT, "fair", _UNEXPLAINED),
        ]

    def _dead_channel_rule(self) -> _Rule:
        return _Rule(
            self.change.alive.mean(axis=1) < _FAIR_ALIVE, "fair", "The image is vague near the dead channels."
        )

    def _tank_rules(self) -> list[_Rule]:
        change = self.change
        figures = self.figures
        reference = change.reference
        log_gain = np.abs(np.log(figures.gain))
        has_objects = self.holds == "objects"
        uneven = "The reference shows objects, uneven electrodes or a body that is not round (see --outline)"
        if not change.usual.is_disc:
            uneven = (
                "The reference shows objects, another outline, or electrodes in other places or another order"
            )
        return [
            _Rule(
                reference.unevenness > _POOR_UNEVENNESS,
                "poor",
                f"{uneven}, so the image is distorted.",
            ),
            _Rule(
                figures.smooth_misfit
                > (_DRIFT / (change.size + 1e-12)).clip(_POOR_MISFIT, _POOR_FAINT_MISFIT),
                "poor",
                "The image does not explain the data. Check the reference, wiring and method.",
            ),
            _Rule(reference.unevenness > _FAIR_UNEVENNESS, "fair", f"{uneven}, so places may be off."),
            self._dead_channel_rule(),
            _Rule(
                figures.smooth_misfit > _FAIR_MISFIT,
                "fair",
                _UNEXPLAINED,
            ),
            _Rule(
                figures.significance < _FAIR_SIGNIFICANCE,
                "fair",
                "The change is faint against the noise, so places are more certain than sizes and values.",
            ),
            _Rule(
                has_objects & (~figures.is_clear | (figures.objects > _FAIR_OBJECTS)),
                "fair",
                "The number of objects is uncertain.",
            ),
            _Rule(
                has_objects & (figures.elongation > _FAIR_ELONGATION),
                "fair",
                "A long object may be two that stand close.",
            ),
            _Rule(
                (_FAIR_GAINS[0] < log_gain) & (log_gain < _FAIR_GAINS[1]),
                "fair",
                "The whole frame changed by a factor. A change all along the wall would do that too.",
            ),
        ]
