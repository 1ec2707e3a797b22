//! Evaluates a request through the SDK's client or on the provider, and runs the provider's hooks.

use std::sync::Arc;

use open_feature::provider::ResolutionDetails;
use open_feature::{
    Client, ClientMetadata, EvaluationContext, EvaluationDetails, EvaluationErrorCode, EvaluationResult, HookContext,
    HookWrapper, StructValue, Type, Value,
};
use serde_json::{json, Value as Json};

use crate::panics::guarded;
use crate::shared::Provider;
use crate::values::{context_from, metadata_to_json, to_json, value_from, Inexpressible};

type Outcome = EvaluationResult<EvaluationDetails<Value>>;

#[derive(Clone)]
pub struct Request {
    key: String,
    kind: Type,
    default: Json,
    context: Option<EvaluationContext>,
    is_direct: bool,
}

impl Request {
    pub fn from_json(json: &Json) -> Result<Self, Inexpressible> {
        let kind = match json["type"].as_str() {
            Some("boolean") => Type::Bool,
            Some("integer") => Type::Int,
            Some("float") => Type::Float,
            Some("string") => Type::String,
            _ => Type::Struct,
        };
        let (key, default) = (json["flag"].as_str().unwrap_or_default().into(), json["default"].clone());
        Ok(Self { key, kind, default, context: context_from(&json["context"])?, is_direct: json["via"] == "provider" })
    }

    /// The SDK takes no default. The driver falls back on it after an `Err`, as an application would.
    pub async fn answer(self, client: Option<Arc<Client>>, provider: Provider) -> Json {
        let outcome = match client.filter(|_| !self.is_direct) {
            Some(client) => self.through(&client).await,
            None => self.directly(&provider).await,
        };
        match outcome {
            Ok(details) => json!({
                "value": to_json(&details.value),
                "variant": details.variant,
                "reason": details.reason.map(|reason| reason.to_string()),
                "metadata": (!details.flag_metadata.values.is_empty()).then(|| metadata_to_json(&details.flag_metadata)),
            }),
            Err(error) => {
                let (code, message) = match error.code {
                    EvaluationErrorCode::General(text) => ("GENERAL".into(), error.message.or(Some(text))),
                    code => (code.to_string(), error.message),
                };
                json!({"value": self.default, "reason": "ERROR", "errorCode": code, "errorMessage": message})
            }
        }
    }

    async fn through(&self, client: &Client) -> Outcome {
        let (key, context) = (&self.key, self.context.as_ref());
        Ok(match self.kind {
            Type::Bool => client.get_bool_details(key, context, None).await?.into_value(),
            Type::Int => client.get_int_details(key, context, None).await?.into_value(),
            Type::Float => client.get_float_details(key, context, None).await?.into_value(),
            Type::String => client.get_string_details(key, context, None).await?.into_value(),
            _ => client.get_struct_details::<StructValue>(key, context, None).await?.into_value(),
        })
    }

    async fn directly(&self, provider: &Provider) -> Outcome {
        let mut context = self.context.clone().unwrap_or_default();
        for hook in provider.hooks() {
            if let Some(mut added) = hook.before(&self.hook_context(provider, &context), None).await? {
                added.merge_missing(&context);
                context = added;
            }
        }
        Ok(match self.kind {
            Type::Bool => self.details(provider.resolve_bool_value(&self.key, &context).await?),
            Type::Int => self.details(provider.resolve_int_value(&self.key, &context).await?),
            Type::Float => self.details(provider.resolve_float_value(&self.key, &context).await?),
            Type::String => self.details(provider.resolve_string_value(&self.key, &context).await?),
            _ => self.details(provider.resolve_struct_value(&self.key, &context).await?),
        })
    }

    fn details(&self, resolved: ResolutionDetails<impl Into<Value>>) -> EvaluationDetails<Value> {
        let ResolutionDetails { value, variant, reason, flag_metadata } = resolved;
        let flag_metadata = flag_metadata.unwrap_or_default();
        EvaluationDetails { flag_key: self.key.clone(), value: value.into(), reason, variant, flag_metadata }
    }

    fn hook_context<'a>(&'a self, provider: &Provider, context: &'a EvaluationContext) -> HookContext<'a> {
        HookContext {
            flag_key: &self.key,
            flag_type: self.kind.clone(),
            evaluation_context: context,
            provider_metadata: provider.metadata().clone(),
            default_value: value_from(&self.default).ok(),
            client_metadata: ClientMetadata { name: String::new() },
        }
    }

    /// Runs each hook's stages. They borrow their arguments, so none can alter one.
    pub async fn hooks(self, provider: Provider) -> Json {
        let outcome = self.directly(&provider).await;
        let mut listed = Vec::new();
        for (number, hook) in provider.hooks().iter().enumerate() {
            let mut ran = Vec::new();
            for stage in ["before", if outcome.is_ok() { "after" } else { "error" }, "finally"] {
                let run = self.clone().run_stage(stage, hook.clone(), provider.clone(), outcome.clone());
                let (raised, returned) = match guarded(run).await {
                    Ok(Ok(gave_a_context)) => (Json::Null, if gave_a_context { "context" } else { "nothing" }),
                    Ok(Err(error)) => {
                        (json!(format!("Err: {}", error.message.unwrap_or(error.code.to_string()))), "nothing")
                    }
                    Err(panic) => (panic["raised"].clone(), "nothing"),
                };
                ran.push(json!({"stage": stage, "raised": raised, "returned": returned, "altered": []}));
            }
            let stages = ["before", "after", "error", "finally"];
            listed.push(json!({"name": format!("hook {}", number + 1), "implements": stages, "ran": ran}));
        }
        Json::Array(listed)
    }

    async fn run_stage(
        self,
        stage: &str,
        hook: HookWrapper,
        provider: Provider,
        outcome: Outcome,
    ) -> EvaluationResult<bool> {
        let given = self.context.clone().unwrap_or_default();
        let context = self.hook_context(&provider, &given);
        match (stage, outcome) {
            ("before", _) => return Ok(hook.before(&context, None).await?.is_some()),
            ("after", Ok(details)) => hook.after(&context, &details, None).await?,
            ("error", Err(error)) => hook.error(&context, &error, None).await,
            (_, outcome) => {
                let failed = || {
                    EvaluationDetails::error_reason(&self.key, context.default_value.clone().unwrap_or(false.into()))
                };
                hook.finally(&context, &outcome.unwrap_or_else(|_| failed()), None).await;
            }
        }
        Ok(false)
    }
}
