"""Writes src/hookonce/api.py, the API's types, from docs/openapi.yaml whenever the package is built."""

from pathlib import Path
from typing import Any

import yaml
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HEADER = '''"""The JSON of Hookonce's API. This file is generated from docs/openapi.yaml."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict
'''

SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def type_of(schema: Any) -> str:
    match schema:
        case {"$ref": str(reference)}:
            return reference.rpartition("/")[2]
        case {"enum": values}:
            return f"Literal{values!r}"
        case {"oneOf": choices}:
            return " | ".join(map(type_of, choices))
        case {"type": "array", "items": items}:
            return f"list[{type_of(items)}]"
        case {"type": "object"}:
            return f"dict[str, {type_of(schema.get('additionalProperties'))}]"
        case {"type": scalar}:
            return SCALARS[scalar]
    return "Any"


def declare(name: str, schema: Any) -> str:
    if "properties" not in schema:
        return f"{name}: TypeAlias = {type_of(schema)}\n"
    # The call form allows keys such as "try". A type is quoted because it may be declared further down.
    lines = [f"{name} = TypedDict({name!r}, {{"]
    for key, member in schema["properties"].items():
        quoted = repr(type_of(member))
        lines.append(f"    {key!r}: {quoted if key in schema.get('required', []) else f'NotRequired[{quoted}]'},")
    return "\n".join(lines) + "\n})\n"


class GenerateTypes(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if (root / "PKG-INFO").exists():
            return  # A source distribution has the types already.
        schemas = yaml.safe_load((root / "../../docs/openapi.yaml").read_text("utf-8"))["components"]["schemas"]
        declarations = [declare(name, schema) for name, schema in schemas.items()]
        (root / "src/hookonce/api.py").write_text("\n".join([HEADER, *declarations]), "utf-8")
