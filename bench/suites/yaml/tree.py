"""YAML read as a tree of plain text.

YAML's own guesses are wrong for suites: it takes `0100` for 64, `16:32` for 992, `on` for true and `1e6` for text.
So no scalar is interpreted here but `null`, and the schema decides what each one means.
"""

import itertools
from pathlib import Path

import yaml

from bench.errors import BenchError
from bench.model.text import Text

MAX_FILE_BYTES = 2**20
MAX_NODES = 200_000
MAX_DEPTH = 32
NULLS = ("", "~", "null", "Null", "NULL")

Tree = Text | list["Tree"] | dict[Text, "Tree"] | None


def split_commas(text: Text) -> list[Text]:
    """The parts between the commas that stand outside all brackets."""
    whole: list[str] = []
    for part in text.split(","):
        if whole and is_open(whole[-1]):
            whole[-1] += "," + part
        else:
            whole.append(part)
    return [text.like(part.strip()) for part in whole]


def is_open(text: str) -> bool:
    return text.count("(") + text.count("[") > text.count(")") + text.count("]")


class _Loader(yaml.BaseLoader):
    def scan_to_next_token(self) -> None:
        """YAML allows tabs between tokens, though not to indent one. PyYAML allows none."""
        super().scan_to_next_token()
        while self.peek() == "\t":
            length = next(place for place in itertools.count() if self.peek(place) not in " \t")
            # Where a key may start, white space is indentation.
            if self.allow_simple_key and not self.flow_level and self.peek(length) not in "#\r\n\0":
                return
            self.forward(length)
            super().scan_to_next_token()


def read_file(path: Path) -> Tree:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BenchError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BenchError(f"{path}: a suite file may be 1 MB at most. Write long sweeps as ranges.")
    return parse(data, str(path), path.resolve().parent)


def parse(data: bytes | str, name: str, folder: Path) -> Tree:
    try:
        root = yaml.compose(data, Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        # Shown as Python writes it, so that a tab or a no-break space can be seen.
        lines = (mark.buffer or "").split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
        near = "\n".join(lines).strip("\0")[-100:]
        raise BenchError(
            f"{name}:{mark.line + 1 if mark else 1}: not valid YAML: {error.problem}, in {near!r}. Use plain spaces, "
            "and quote a value that starts with a symbol or holds [ ] { } inside other brackets."
        ) from None
    except yaml.YAMLError as error:
        raise BenchError(f"{name}: not valid YAML: {str(error).splitlines()[0]}. Save it as UTF-8 text.") from None
    except RecursionError:
        raise BenchError(f"{name}: nested more than {MAX_DEPTH} levels deep.") from None
    return None if root is None else _Builder(name, folder, numbered=isinstance(data, bytes)).tree(root, 0)


class _Builder:
    def __init__(self, name: str, folder: Path, numbered: bool) -> None:
        self.name = name
        self.folder = folder
        self.numbered = numbered
        self.nodes = 0

    def text(self, node: yaml.Node, value: str) -> Text:
        return Text(value, f"{self.name}:{node.start_mark.line + 1}" if self.numbered else self.name, self.folder)

    def tree(self, node: yaml.Node, depth: int) -> Tree:
        self.nodes += 1
        if self.nodes > MAX_NODES or depth > MAX_DEPTH:
            raise self.text(node, "").error(
                f"with its aliases expanded the file passes the limit of {MAX_NODES:,} values or {MAX_DEPTH} levels."
            )
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in NULLS else self.text(node, node.value)
        if isinstance(node, yaml.SequenceNode):
            return self.sequence(node, depth + 1)
        return self.mapping(node, depth + 1)

    def sequence(self, node: yaml.Node, depth: int) -> list[Tree]:
        items: list[Tree] = []
        for child in node.value:
            item = self.tree(child, depth)
            # YAML splits `[cdiv(n, 16)]` at the comma.
            if items and isinstance(last := items[-1], Text) and is_open(last) and isinstance(item, Text):
                items[-1] = last.like(f"{last}, {item}")
            else:
                items.append(item)
        return items

    def mapping(self, node: yaml.Node, depth: int) -> dict[Text, Tree]:
        merged: dict[Text, Tree] = {}
        own: dict[Text, Tree] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self.text(key_node, "").error("a key must be text. Quote a value that starts with { or [.")
            key, value = self.text(key_node, key_node.value), self.tree(value_node, depth)
            last = next(reversed(own), None)
            if key == "<<":
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise key.error("<< merges a mapping, or a list of them.")
                    merged = source | merged
            elif value is None and last and isinstance(before := own[last], Text) and _has_no_colon(key_node):
                # YAML reads `{shape: m, k}` as a second key, k, that has no value.
                own[last] = before.like(f"{before}, {key}")
            elif key in own:
                first = next(earlier for earlier in own if earlier == key)
                raise key.error(f"'{key}' is given twice; it is first at {first.origin}. Remove one.")
            else:
                own[key] = value
        return {key: value for key, value in merged.items() if key not in own} | own


def _has_no_colon(key: yaml.Node) -> bool:
    mark = key.end_mark
    return not (mark.buffer or "")[mark.pointer :].lstrip().startswith(":")
