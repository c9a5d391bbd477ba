"""Table 1 as text. Every format states the method, and keeps a dataset's name as plain text."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, fields

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

from uhdn.errors import UhdnError
from uhdn.report.rows import Row, Spread

QUARTILES = ("25th", "50th", "75th")
# Controls, line separators, changes of direction, and the bytes of a name that is not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LATEX_WORDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}
# A bracket or a star that starts a row would be read as an argument of the line break before it.
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {sign: f"\\{word}{{}}" for sign, word in _LATEX_WORDS.items()}
)


def format_stats(rows: Sequence[Row], format: str = "table") -> str:
    """Write `rows` as `table`, `json`, `csv`, `markdown` or `latex`, with no final newline."""
    if format not in _WRITERS:
        raise UhdnError(f"there is no format {format!r}. Choose one of: {', '.join(_WRITERS)}.")
    return _WRITERS[format](rows).rstrip()


def tabulate(rows: Sequence[Row]) -> tuple[list[list[str]], list[str]]:
    """The cells that a person reads, and the methods that the last cell counts from 1."""
    methods = list(dict.fromkeys(row.method for row in rows))
    cells = [
        [
            printable(row.dataset),
            printable(row.split),
            _count(row),
            *("-" if px is None else f"{px:.1f}" for px in row.flow_px.quartiles),
            *("-" if ratio is None else significant(ratio) for ratio in row.hf_ratio.quartiles),
            f"({methods.index(row.method) + 1})",
        ]
        for row in rows
    ]
    return cells, [f"({number}) {method}" for number, method in enumerate(methods, 1)]


def significant(number: float, digits: int = 2) -> str:
    return np.format_float_positional(number, digits, fractional=False, trim="-")


def printable(text: str) -> str:
    """Spell out what would break a line or steer a terminal."""
    return _UNPRINTABLE.sub(lambda sign: ascii(sign[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """Mark as text what a spreadsheet would run as a formula."""
    return re.sub(r"^(?=\s*[=+\-@])", "'", printable(text))


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", printable(text))


def _count(row: Row) -> str:
    if row.origin == "published":
        return "published"
    return f"estimate, {row.count:,} of {row.total:,}" if row.total else f"{row.count:,}"


def _table(rows: Sequence[Row]) -> str:
    cells, methods = tabulate(rows)
    table = Table(
        "\nDataset",
        "\nSplit",
        Column("\nSamples", justify="right"),
        *(Column(f"Flow\n{name}", justify="right") for name in QUARTILES),
        *(f"HF\n{name}" for name in QUARTILES),
        "",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for line in cells:
        table.add_row(*line)
    text = io.StringIO()
    Console(file=text, width=1000, markup=False, emoji=False, color_system=None).print(table)
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    legend = "Flow is the mean motion in source pixels. HF is the high-frequency ratio."
    return "\n".join([*lines, "", legend, *methods])


def _json(rows: Sequence[Row]) -> str:
    return json.dumps([asdict(row) for row in rows], indent=2)


def _csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    spreads = [f"{of}_{part.name}" for of in ("flow_px", "hf_ratio") for part in fields(Spread)]
    writer.writerow(["dataset", "split", "count", "method", *spreads, "origin", "total"])
    for row in rows:
        names = map(spreadsheet_text, (row.dataset, row.split))
        numbers = astuple(row.flow_px) + astuple(row.hf_ratio)
        writer.writerow([*names, row.count, row.method, *numbers, row.origin, row.total])
    return text.getvalue()


def _markdown(rows: Sequence[Row]) -> str:
    cells, methods = tabulate(rows)
    head = ["Dataset", "Split", "Samples"]
    head += [f"{of} {name}" for of in ("Flow (px)", "HF ratio") for name in QUARTILES]
    body = [[markdown_text(cell) for cell in line] for line in cells]
    lines = [[*head, "Method"], ["---"] * 2 + ["---:"] * 8, *body]
    return "\n\n".join(["\n".join(f"| {' | '.join(line)} |" for line in lines), *methods])


def _latex(rows: Sequence[Row]) -> str:
    cells, methods = tabulate(rows)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{tabular}{llrrrrrrrr}",
            r"\toprule",
            r" & & & \multicolumn{3}{c}{Flow (px)} & \multicolumn{3}{c}{HF ratio} & \\",
            r"\cmidrule(lr){4-6} \cmidrule(lr){7-9}",
            " & ".join(["Dataset", "Split", "Samples", *QUARTILES * 2, "Method"]) + r" \\",
            r"\midrule",
            *(" & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in cells),
            r"\bottomrule",
            *(
                rf"\multicolumn{{10}}{{l}}{{\footnotesize {method.translate(_LATEX)}}} \\"
                for method in methods
            ),
            r"\end{tabular}",
        ]
    )


_WRITERS: dict[str, Callable[[Sequence[Row]], str]] = {
    "table": _table,
    "json": _json,
    "csv": _csv,
    "markdown": _markdown,
    "latex": _latex,
}
