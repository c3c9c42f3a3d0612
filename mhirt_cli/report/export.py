"""A table as CSV, Markdown and LaTeX, with the digits that the report shows."""

import pandas as pd

from mhirt_cli.report.layout import Section, markdown_section
from mhirt_cli.run.folder import RunFolder

_LATEX = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
)
_ROWS_A_PAGE = 40


def export_table(section: Section, folder: RunFolder, caution: str = "") -> None:
    """`caution` heads the files that have room for words."""
    name, words = f"tables/{section.name}", section.text_columns
    rows = [row[:words] + [cell.replace(",", "") for cell in row[words:]] for row in section.rows]
    folder.write_table(f"{name}.csv", pd.DataFrame(rows, columns=_headings(section)))
    section = section.noting(caution)
    folder.write_text(f"{name}.md", markdown_section(section) + "\n")
    folder.write_text(f"{name}.tex", latex_table(section))


def latex_table(section: Section) -> str:
    """It needs the package booktabs, and longtable if it would not fit on a page."""
    words = section.text_columns
    columns = "l" * words + "r" * (len(section.header) - words)
    head = [r"\toprule", _row(section.header, len(section.header)), r"\midrule"]
    body = [*(_row(row, words) for row in section.rows), r"\bottomrule"]
    caption = rf"\caption{{{_text(section.title)}}}"
    notes = [rf"\par\smallskip{{\footnotesize {_text(' '.join(section.notes))}}}"] * bool(
        section.notes
    )
    if len(section.rows) > _ROWS_A_PAGE:
        lines = [rf"\begin{{longtable}}{{{columns}}}", rf"{caption} \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\end{longtable}", *notes]
    else:
        lines = [r"\begin{table}", r"\centering", caption, rf"\begin{{tabular}}{{{columns}}}"]
        lines += [*head, *body, r"\end{tabular}", *notes, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _row(cells: list[str], words: int) -> str:
    numbers = (_text(cell).replace("-", "$-$") for cell in cells[words:])
    return " & ".join([*map(_text, cells[:words]), *numbers]) + r" \\"


def _text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _headings(section: Section) -> list[str]:
    return [heading or ("result" if k else "name") for k, heading in enumerate(section.header)]
