"""`--messages-schema`: each message against a JSON Schema that the user supplies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from tck.core.errors import SetupError
from tck.files.documents import read_json
from tck.report.problems import Code, Problems, clipped

_HINT = "Give messages.schema.json from the npm package @cucumber/messages."


class MessagesSchema:
    def __init__(self, path: Path) -> None:
        self._path = path
        schema = read_json(path)
        if not isinstance(schema, dict) or not isinstance(dialect := schema.get("$schema", ""), str):
            raise SetupError(f"{path} is not a JSON Schema.", _HINT)
        validator = validator_for(schema, default=Draft202012Validator)
        try:
            validator.check_schema(schema)
        except SchemaError as error:
            raise SetupError(f"{path} is not a JSON Schema: {clipped(error.message)}.", _HINT) from None
        resource = specification_with(dialect, default=DRAFT202012).create_resource(schema)
        # A registry of our own fetches nothing. Crawled once, it is not searched again at each reference.
        self._validator = validator(schema, registry=Registry().with_resource(resource.id() or "", resource).crawl())
        if self._error_in({"testStepFinished": None}) is None:
            raise SetupError(f"{path} is not a schema of Cucumber Messages: it would accept anything.", _HINT)

    def checking(self, messages: Iterable[tuple[int, Any]], problems: Problems) -> Iterator[tuple[int, Any]]:
        for line, message in messages:
            if error := self._error_in(message):
                problems.add(Code.SCHEMA_VIOLATION, line, f"{error}.")
            yield line, message

    def _error_in(self, message: Any) -> str | None:
        try:
            error = best_match(self._validator.iter_errors(message))
        except Unresolvable as error:
            raise SetupError(f"{self._path} refers to {error.ref}, which is not in it.", _HINT) from None
        except RecursionError:
            raise SetupError(f"{self._path} refers to itself without end.", _HINT) from None
        return None if error is None else f"{error.json_path}: {error.message}"
