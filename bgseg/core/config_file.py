"""Reading a YAML parameter file. Values stay text, to be converted by the parameter that they set."""

from pathlib import Path
from typing import Any

import yaml

from bgseg.core.errors import ParameterError
from bgseg.core.params import plain_key

MAX_BYTES = 1_000_000
MAX_DEPTH = 6


def read_config(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ParameterError(f"{path}: cannot read the parameter file: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise ParameterError(f"{path}: over the limit of 1 MB for a parameter file")
    try:
        root = yaml.compose(content, yaml.BaseLoader)
        if root is None or root.value == "":
            return {}
        if not isinstance(root, yaml.MappingNode):
            raise ParameterError("expected lines of `key: value`, with a space after the colon")
        return _plain(root, set(), 0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = " ".join(filter(None, (error.context, error.problem)))
        if "\N{NO-BREAK SPACE}".encode() in content:
            cause += "; the file holds no-break spaces, as text copied from a page does: retype them"
        raise ParameterError(f"{path}: line {line} is not valid YAML: {cause}") from None
    except yaml.YAMLError:
        raise ParameterError(f"{path}: not text in UTF-8 or UTF-16; save it as UTF-8") from None
    except RecursionError:
        raise ParameterError(f"{path}: lists are nested too deeply") from None
    except ParameterError as error:
        raise ParameterError(f"{path}: {error}") from None


def _plain(node: yaml.Node, seen: set[int], depth: int) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return node.value.strip()
    # Repeating a list by alias is how a small file becomes a huge one.
    if id(node) in seen or depth > MAX_DEPTH:
        raise ParameterError(
            f"line {node.start_mark.line + 1}: lists cannot be aliased or nested this deeply"
        )
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, seen, depth + 1) for item in node.value]
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for key_node, value in node.value:
        key, line = str(_plain(key_node, seen, depth + 1)), key_node.start_mark.line + 1
        if plain_key(key) in lines:
            raise ParameterError(f"{key} is set twice, on lines {lines[plain_key(key)]} and {line}; keep one")
        lines[plain_key(key)] = line
        values[key] = _plain(value, seen, depth + 1)
    return values
