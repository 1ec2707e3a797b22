"""Runs a provider's hooks by hand, because the client swallows what they do wrong."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode, GeneralError
from openfeature.flag_evaluation import FlagEvaluationDetails, FlagType, Reason
from openfeature.hook import Hook, HookContext

from tck.core.observations import Context, Evaluation, Request
from tck.core.values import same, snapshot
from tck.providers.python.evaluator import from_sdk, recordable, to_sdk

_METHODS = {"before": "before", "after": "after", "error": "error", "finally": "finally_after"}


def audit_hooks(
    client: Any, provider: Any, request: Request, base: Context | None, evaluate: Callable[[Request], Evaluation]
) -> list[dict[str, Any]]:
    hooks = provider.get_provider_hooks()
    if not isinstance(hooks, (list, tuple)):
        raise TypeError(f"get_provider_hooks returned {type(hooks).__name__}, not a list")
    if not hooks:
        return []
    evaluation = evaluate(request)
    context = (request.context or Context()).over(base)
    return [_audit(hook, client, provider, evaluation, context) for hook in hooks]


def _audit(hook: Any, client: Any, provider: Any, evaluation: Evaluation, context: Context) -> dict[str, Any]:
    request = evaluation.request
    flag_type = FlagType[request.type.upper()]
    hook_context = HookContext(
        flag_key=request.flag,
        flag_type=flag_type,
        default_value=snapshot(request.default),
        evaluation_context=to_sdk(context) or EvaluationContext(),
        client_metadata=client.get_metadata(),
        provider_metadata=provider.get_metadata(),
        hook_data={},
    )
    hints = {"origin": "provider-tck", "nested": {"depth": 1}}
    details = _details(evaluation)
    outcome: dict[str, dict[str, Any]] = {"after": {"details": details}}
    if evaluation.error_code:
        outcome = {"error": {"exception": details.get_exception() or GeneralError()}}

    def state() -> dict[str, Any]:
        seen = from_sdk(hook_context.evaluation_context)
        parts = {"flag": hook_context.flag_key, "type": hook_context.flag_type, "default": hook_context.default_value}
        return dict(snapshot(parts | {"context": seen and seen.flat(), "hints": hints}))

    def run(stage: str, arguments: dict[str, Any]) -> dict[str, Any]:
        before, raised, result = state(), None, None
        try:
            result = getattr(hook, _METHODS[stage])(hook_context=hook_context, hints=hints, **arguments)
        except BaseException as error:
            raised = recordable(error)
        returned = "context" if isinstance(result, EvaluationContext) else type(result).__name__
        altered = [name for name, value in state().items() if not same(value, before[name], one_number_type=False)]
        return {
            "stage": stage,
            "raised": raised,
            "returned": "nothing" if result is None else returned,
            "altered": altered,
        }

    stages = {"before": {}, **outcome, "finally": {"details": details}}
    applies = hook.supports_flag_value_type(flag_type)
    return {
        "name": type(hook).__name__,
        "implements": [stage for stage, method in _METHODS.items() if _overrides(hook, method)],
        "ran": [run(stage, arguments) for stage, arguments in stages.items()] if applies else [],
    }


def _overrides(hook: Any, method: str) -> bool:
    own = getattr(hook, method, None)
    return callable(own) and getattr(own, "__func__", None) is not getattr(Hook, method)


def _details(evaluation: Evaluation) -> FlagEvaluationDetails[Any]:

    return FlagEvaluationDetails(
        flag_key=evaluation.request.flag,
        value=snapshot(evaluation.value),
        variant=evaluation.variant,
        flag_metadata=snapshot(evaluation.metadata) or {},
        reason=Reason.__members__.get(str(evaluation.reason), evaluation.reason),
        error_code=ErrorCode.__members__.get(str(evaluation.error_code)),
        error_message=evaluation.error_message,
    )
