"""Scoring run backwards: what a file must hold for the spec to read it as a given code."""

import numpy as np

from mhirt_cli.arrays import Bools
from mhirt_cli.data.items import item_rules
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.data.sheet import Cell
from mhirt_cli.errors import InputError
from mhirt_cli.spec.data import Data
from mhirt_cli.spec.fields import Code, as_number


class Speller:
    def __init__(self, data: Data, finder: ItemFinder) -> None:
        self._keys = finder.answer_keys()
        self._rules = item_rules(data, finder, self._keys)

    def spell(self, item: str, code: int) -> str:
        rules = self._rules[item]
        if (key := rules.key) is None:
            texts = [*rules.words, *map(_first, rules.setting("recode")), str(code)]
        else:
            texts = [key, *self._keys.values(), *("AB" if as_number(key) is None else "1234")]
            texts += map(_first, rules.setting("options"))
        for text in texts:
            if rules.meaning(Cell(text)) == code:
                return text
        raise InputError(
            f"simulate: nothing in the file could stand for the code {code} of '{item}', given "
            "`data.missing`, `data.wrong` and `data.recode`."
        )

    def dummies(self, item: str, missing: Bools) -> list[str]:
        """The item's codes in turn, so that each is seen."""
        rules = self._rules[item]
        texts = [self.spell(item, code) for code in rules.declared or range(2)]
        blank = next(map(_first, rules.setting("missing")), "")
        return np.array([*texts, blank])[
            np.where(missing, -1, (~missing).cumsum() % len(texts))
        ].tolist()


def _first(code: Code) -> str:
    return code.text.partition("..")[0].strip() if code.span else code.text
