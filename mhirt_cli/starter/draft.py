"""The text of a first spec. What would change the scores is left as a comment to decide on."""

import json
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from mhirt_cli.errors import listing
from mhirt_cli.spec.fields import as_number
from mhirt_cli.starter.columns import Survey

_COMMENT_COLUMN = 36


def draft_spec(found: Survey, data: str, name: str, encoding: str | None) -> str:
    cells = [cell for own in found.codes.values() for cell in own if not cell.user_missing]
    codes = sorted({cell.text for cell in cells}, key=lambda text: (as_number(text) or 0, text))
    binary = all(
        sum(not cell.user_missing for cell in own) <= 2 or any(c.label.endswith("*") for c in own)
        for own in found.codes.values()
    )
    lines = [
        "# A first guess from the file's columns. Correct it, then run:",
        "#",
        f"#   mhirt check {_text(name)}",
        f"#   mhirt fit {_text(name)}",
        "",
        "data:",
        f"  file: {_text(data)}",
        *([f"  encoding: {_text(encoding)}"] if encoding else []),
        _line(f"  id: {_text(found.id)}" if found.id else "  # id: COLUMN", "or else row numbers"),
        *([_long(*found.long)] if found.long else []),
        f"  # The items' codes are {listing(map(_text, codes), 20)}. Blanks count as not given.",
        *_scoring(found, codes),
        "",
        _line(f"item_model: {'2pl' if binary else 'gpcm'}", "`mhirt template` lists them all"),
        "",
        "traits:",
        *_traits(found),
        "",
        f"# Other columns: {listing(map(_text, found.others), 30) or 'none'}.",
        _line("# covariates: [COLUMN, COLUMN]", "of persons"),
        "",
        "# clusters:",
        f"#   school: {{id: {_text(found.cluster or 'COLUMN')}, covariates: []}}",
        "",
        _line("# sampling: {engine: native}", "the same posterior as JAGS, far faster"),
    ]
    return "\n".join(lines) + "\n"


def _long(item: str, response: str) -> str:
    return f"  long: {{item: {_text(item)}, response: {_text(response)}}}"


def _scoring(found: Survey, codes: list[str]) -> list[str]:
    cells = (cell for own in found.codes.values() for cell in own)
    labelled = sorted({c.text for c in cells if c.says_no_answer or c.user_missing})
    numbers = [number for code in codes if (number := as_number(code)) is not None]
    two_digits = any(70 <= n < 80 for n in numbers) and any(10 <= n < 30 for n in numbers)
    scale = "1..5" if numbers else _list(codes)
    return [
        _line(f"  # missing: {_list(labelled or ['6', '96'])}", "codes that mean no response"),
        _line("  # wrong: [9, 99]", "codes that get the lowest score"),
        *["  # recode: {10..19: 1, 20..29: 2, 70..79: 0}"] * two_digits,
        _line(f"  # categories: {scale}", "the whole scale, lowest first"),
        _line("  # reverse: [ITEM]", "items whose highest code is their lowest score"),
        _line("  # item_table: items.csv", "columns `item` and `key`, to score raw options"),
    ]


def _traits(found: Survey) -> list[str]:
    lines, names = [], list[str]()
    for start, items in (found.groups or {"": []}).items():
        name = re.sub(r"[\W_]+", "", start).lower() or "ability"
        names.append(name if name not in names else f"{name}{len(names) + 1}")
        selection = _selection(start, items, found.columns) if items else '"*"'
        count = f"{len(items):,} items" if items else "every item"
        lines.append(_line(f"  {_text(names[-1])}: {{items: {selection}}}", count))
    if len(names) > 1:
        lines.append(_line(f"  # overall: {{governs: {_list(names)}}}", "or else they correlate"))
    return lines


def _selection(start: str, items: list[str], columns: list[str]) -> str:
    """The shortest way to name these items and no others."""
    pattern, first = f"{start}*", columns.index(items[0])
    if start and [c for c in columns if fnmatchcase(c.casefold(), pattern.casefold())] == items:
        return _text(pattern)
    if columns[first : first + len(items)] == items and ".." not in items[0]:
        return _text(f"{items[0]}..{items[-1]}")
    return _list(items)


def _line(text: str, comment: str) -> str:
    return f"{text:{_COMMENT_COLUMN}}  # {comment}"


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_text, texts))}]"


def _text(text: str) -> str:
    """Quoted unless it is plain, so that a label can never become YAML."""
    if re.fullmatch(r"[\w./][\w./-]*", text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
