"""Scoring run backwards: what a file must hold for the spec to read it as a given code."""

import numpy as np

from mhirt_cli.arrays import Bools
from mhirt_cli.data.scoring import meaning
from mhirt_cli.data.selection import ItemFinder
from mhirt_cli.errors import InputError
from mhirt_cli.spec.fields import Code, as_number
from mhirt_cli.spec.schema import Data


class Speller:
    def __init__(self, data: Data, finder: ItemFinder) -> None:
        self._data, self._keys = data, finder.answer_keys()
        rules = finder.apply(data.categories, finder.names, "data.categories")
        self._scales = {name: rule.codes for name, rule in rules.items() if name not in self._keys}

    def spell(self, item: str, code: int) -> str:
        key = self._keys.get(item)
        if key is None:
            texts = [*map(_first, self._data.recode), str(code)]
        else:
            texts = [key, *self._keys.values(), *("AB" if as_number(key) is None else "1234")]
        for text in texts:
            if meaning(text, key, self._data) == code:
                return text
        raise InputError(
            f"simulate: nothing in the file could stand for the code {code} of '{item}', given "
            "`data.missing`, `data.wrong` and `data.recode`."
        )

    def dummies(self, item: str, missing: Bools) -> list[str]:
        """The item's codes in turn, so that each is seen."""
        texts = [self.spell(item, code) for code in self._scales.get(item, range(2))]
        blank = next(map(_first, self._data.missing), "")
        return np.array([*texts, blank])[
            np.where(missing, -1, (~missing).cumsum() % len(texts))
        ].tolist()


def _first(code: Code) -> str:
    return code.text.partition("..")[0].strip() if code.span else code.text
