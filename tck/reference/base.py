"""What the reference providers share: five resolvers in terms of one, and the rule for types."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import TypeMismatchError
from openfeature.flag_evaluation import FlagResolutionDetails
from openfeature.provider import AbstractProvider

from tck.core.flags import TARGETING_KEY
from tck.core.values import FlagType, type_of

Details = FlagResolutionDetails[Any]
MaybeContext = EvaluationContext | None


class TypedProvider(AbstractProvider):
    @abstractmethod
    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details: ...

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        """The context as rules see it."""
        if context is None:
            return {}
        return dict(context.attributes) | (
            {} if context.targeting_key is None else {TARGETING_KEY: context.targeting_key}
        )

    def convert(self, value: Any, type: FlagType) -> Any:
        """Integers and floats convert only without loss, and nothing else converts at all."""
        held = type_of(value)
        if held == type:
            return value
        if (held, type) == ("float", "integer") and value.is_integer():
            return int(value)
        if (held, type) == ("integer", "float") and float(value) == value:
            return float(value)
        raise TypeMismatchError(f"the flag's type is {held}, not {type}")

    def resolve_boolean_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("boolean", flag_key, default_value, evaluation_context)

    def resolve_string_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("string", flag_key, default_value, evaluation_context)

    def resolve_integer_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("integer", flag_key, default_value, evaluation_context)

    def resolve_float_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("float", flag_key, default_value, evaluation_context)

    def resolve_object_details(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve("object", flag_key, default_value, evaluation_context)
