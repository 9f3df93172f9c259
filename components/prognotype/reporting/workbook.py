"""The main tables as one workbook: each section's as the report words them, then the long ones in full.

Like the report, it names no patient and no rare clinical value.
"""

import io
import re
from collections.abc import Iterable
from pathlib import Path

from markupsafe import Markup
from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from prognotype.artifacts.results import Row, StoredResult
from prognotype.reporting.drawing import NOT_IN_XML
from prognotype.reporting.groups import model_groups, reported_groups

LEFT_OUT = ("provenance", "training", "changes")
# The long tables, and whose groups each one counts.
IN_FULL = {
    "biomarkers": model_groups,
    "mutations": reported_groups,
    "enrichment": model_groups,
    "pathway_tests": reported_groups,
}
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,2}(,\d{3}){0,3})(?:\.(\d{1,6}))?")
WIDEST_COLUMN = 60
# The templates escape all text, so a tag is always a tag.
LINE = re.compile(r"<tr\b.*?</tr>|<h3\b.*?</h3>|</table>", re.DOTALL)
CELL = re.compile(r"<(?:td|th|h3)\b.*?</(?:td|th|h3)>", re.DOTALL)
HEADING = re.compile(r"<(th|h3)\b|<td colspan")

Line = tuple[list[object], bool]
"""A row's cells, and whether it is a heading."""


def write_workbook(result: StoredResult, sections: list[Row], path: Path) -> None:
    """A sheet for each of the report's ``sections`` that has a table, and one for each long table."""
    book = Workbook()
    book.remove(book.worksheets[0])
    for section in sections:
        if "<table" in section["body"] and section["name"] not in LEFT_OUT:
            _add_sheet(book, section["title"], _lines(section["body"]), is_worded=True)
    for name, groups_of in IN_FULL.items():
        if rows := result.rows(name):
            groups = groups_of(result)
            if "subtype" in rows[0]:
                rows = [row | {"group": groups.name(row["subtype"])} for row in rows]
            lines = [(list(rows[0]), True), *((list(row.values()), False) for row in rows)]
            _add_sheet(book, f"{name} (all)", lines, is_worded=False)
    # Through memory, because a zip file that meets a full disk prints a traceback when it is collected.
    content = io.BytesIO()
    book.save(content)
    path.write_bytes(content.getvalue())


def _lines(html: str) -> Iterable[Line]:
    """A section's subheadings and the rows of its tables, with an empty line after each table."""
    for line in LINE.findall(html):
        yield [Markup(cell).striptags() for cell in CELL.findall(line)], bool(HEADING.search(line))


def _add_sheet(book: Workbook, title: str, lines: Iterable[Line], *, is_worded: bool) -> None:
    sheet, widths = book.create_sheet(title[:31]), dict[int, int]()
    for row, (cells, is_heading) in enumerate(lines, start=1):
        for column, value in enumerate(cells, start=1):
            cell = sheet.cell(row, column)
            if is_worded and column > 1 and (number := PLAIN_NUMBER.fullmatch(str(value))):
                cell.value = float(number[0].replace(",", ""))
                cell.number_format = f"#,##0.{'0' * len(number[3] or '')}".rstrip(".")
            elif isinstance(value, str):
                cell.value = NOT_IN_XML.sub("", value)
                # Otherwise text that starts with = would be stored as a formula.
                cell.data_type, cell.quotePrefix = "s", value.startswith(tuple("=+-@"))
            else:
                cell.value = value
            if is_heading:
                cell.font = Font(bold=True)
            if len(cells) > 1:
                widths[column] = max(widths.get(column, 0), len(str(value)) if isinstance(value, str) else 10)
    for column, width in widths.items():
        sheet.column_dimensions[get_column_letter(column)].width = min(width + 2, WIDEST_COLUMN)
