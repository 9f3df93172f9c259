"""A study file in the making: values, the reasons for them, and what is still open."""

import json
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from prognotype.core.errors import InputError
from prognotype.core.study import UNFILLED
from prognotype.readers.problems import listing
from prognotype.readers.study import unfilled_places
from prognotype.readers.tabular.cells import tidy

Ask = Callable[[str, Sequence[str]], str]
"""Puts a question with its choices to the user. An empty answer leaves it open."""

Block = dict[str, Any]
MOST_CHOICES = 25


class Noted(NamedTuple):
    """A value of the draft, and the comment that is written above it."""

    value: Any
    comment: str

    @property
    def known(self) -> Any:
        """The value, or None while it is left open."""
        return None if self.value == UNFILLED else self.value


def decide(ask: Ask | None, question: str, choices: Sequence[str] = (), *, several: bool = False) -> Noted:
    """The user's answer, or a field that must be filled. With ``several``, a list parted by commas."""
    spelling = {choice.casefold(): choice for choice in choices}
    while ask and (answer := ask(question + " Part several by commas." * several, choices[:MOST_CHOICES])):
        is_list = several and answer not in choices
        parts = [part.strip() for part in answer.split(",")] if is_list else [answer]
        if not choices or all(part.casefold() in spelling for part in parts):
            parts = [part if part in choices else spelling.get(part.casefold(), part) for part in parts]
            return Noted(parts if several else parts[0], "Your answer.")
    offer = f" Choose from: {listing(choices, MOST_CHOICES, quote=False)}." if choices else ""
    return Noted(UNFILLED, question + offer)


def only_or_decide(ask: Ask | None, question: str, choices: Sequence[str], reason: str) -> Noted:
    """The only choice, with ``reason`` as its comment, or else the user's answer."""
    return Noted(choices[0], reason) if len(choices) == 1 else decide(ask, question, choices)


def render(block: Block, remarks: Sequence[str] = ()) -> str:
    """The draft as commented YAML, under a heading of ``remarks``."""
    heading = [line for remark in remarks for line in _comment(remark, "")]
    return "\n".join([*heading, *_lines(block, "")]) + "\n"


def unfilled(block: Block) -> list[str]:
    """The dotted keys whose value is left open."""
    return [".".join(place) for place in unfilled_places(plain(block))]


def plain(block: Block) -> Block:
    """The draft's values without their comments."""
    values = {key: entry.value if isinstance(entry, Noted) else entry for key, entry in block.items()}
    return {key: plain(value) if isinstance(value, dict) else value for key, value in values.items()}


def require_unused(path: Path) -> None:
    """Refuse a path that exists."""
    if path.exists() or path.is_symlink():
        raise InputError(f"{path}: exists already, and is left as it is. Remove it, or choose another --out.")


def _lines(block: Block, indent: str) -> Iterator[str]:
    for key, entry in block.items():
        value, comment = entry if isinstance(entry, Noted) else (entry, "")
        yield from _comment(comment, indent)
        if isinstance(value, dict) and value:
            yield f"{indent}{_flow(key)}:"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent}{_flow(key)}: {_flow(value)}"


def _comment(text: str, indent: str) -> list[str]:
    lines = textwrap.wrap(tidy(text), 100 - len(indent), break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]


def _flow(value: Any) -> str:
    """One line of YAML, quoted wherever the text could be read as anything else."""
    if isinstance(value, str) and not value.isprintable():
        return json.dumps(value)
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=2**20, sort_keys=False)
    return text.strip()[1:-1]
