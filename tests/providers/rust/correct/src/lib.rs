//! A provider in memory that is correct, unless $FLAW names a way to be wrong.

use std::sync::RwLock;
use std::time::Duration;

use open_feature::provider::{FeatureProvider, ProviderMetadata, ResolutionDetails};
use open_feature::{
    async_trait, EvaluationContext, EvaluationContextFieldValue as Field, EvaluationDetails, EvaluationError,
    EvaluationErrorCode as Code, EvaluationReason as Reason, EvaluationResult, FlagMetadata, Hook, HookContext,
    HookHints, HookWrapper, StructValue, Value,
};
use serde_json::{json, Value as Json};

type Resolved<T> = EvaluationResult<ResolutionDetails<T>>;

static STORE: RwLock<Json> = RwLock::new(Json::Null);

fn has(flaw: &str) -> bool {
    std::env::var("FLAW").is_ok_and(|given| given == flaw)
}

pub fn seed(flags: Json) {
    *STORE.write().unwrap() = flags;
}

pub async fn provider(_: Json) -> Result<Correct, String> {
    println!("A provider may print.");
    if has("refuses") {
        return Err("no connection".into());
    }
    let poller = tokio::spawn(async {
        loop {
            assert!(!has("task-panics"), "in the background");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    });
    tokio::time::sleep(Duration::from_millis(if has("task-panics") { 500 } else { 0 })).await;
    if has("thread-stays") {
        std::thread::spawn(|| std::thread::sleep(Duration::from_secs(600)));
    }
    Ok(Correct { metadata: ProviderMetadata::new("correct"), hooks: vec![HookWrapper::new(Audit)], poller })
}

pub struct Correct {
    metadata: ProviderMetadata,
    hooks: Vec<HookWrapper>,
    poller: tokio::task::JoinHandle<()>,
}

impl Drop for Correct {
    fn drop(&mut self) {
        if !has("task-stays") {
            self.poller.abort();
        }
    }
}

fn error(code: Code) -> EvaluationError {
    EvaluationError { code, message: None }
}

fn matches(rule: &Json, context: &EvaluationContext) -> bool {
    let (name, wanted) = (rule["attribute"].as_str().unwrap(), &rule["value"]);
    match context.custom_fields.get(name) {
        _ if name == "targetingKey" => context.targeting_key.as_ref().is_some_and(|key| wanted == key),
        Some(Field::Bool(it)) => wanted == it,
        Some(Field::Int(it)) => wanted.as_f64() == Some(*it as f64),
        Some(Field::Float(it)) => wanted.as_f64() == Some(*it),
        Some(Field::String(it)) => wanted == it,
        _ => false,
    }
}

fn converted(json: &Json) -> Option<Value> {
    Some(match json {
        Json::Null => return None,
        Json::Bool(it) => Value::Bool(*it),
        Json::Number(it) => it.as_i64().map_or(Value::Float(it.as_f64()?), Value::Int),
        Json::String(it) => Value::String(it.clone()),
        Json::Array(items) => Value::Array(items.iter().filter_map(converted).collect()),
        Json::Object(members) => Value::Struct(StructValue {
            fields: members.iter().filter_map(|(name, it)| Some((name.clone(), converted(it)?))).collect(),
        }),
    })
}

fn resolve<T>(key: &str, context: &EvaluationContext, read: impl Fn(Value) -> Option<T>) -> Resolved<T> {
    assert!(!(has("panics") && key == "string-flag"), "no strings");
    let store = STORE.read().unwrap();
    let flag = store["flags"]["flags"].get(key).ok_or(error(Code::FlagNotFound))?;
    if flag["state"] != "ENABLED" {
        return Err(error(Code::General("the flag is disabled".into())));
    }
    let rules = store["rules"][key].as_array().unwrap();
    let (variant, reason) = match rules.iter().find(|rule| matches(rule, context)) {
        Some(rule) => (&rule["variant"], Reason::TargetingMatch),
        None => (&flag["defaultVariant"], if rules.is_empty() { Reason::Static } else { Reason::Default }),
    };
    let variant = variant.as_str().ok_or(error(Code::General("the flag has no default variant".into())))?;
    let value = converted(&flag["variants"][variant]).and_then(read).ok_or(error(Code::TypeMismatch))?;
    let mut metadata = FlagMetadata::default();
    for (name, member) in flag.get("metadata").unwrap_or(&json!({})).as_object().unwrap() {
        match converted(member) {
            Some(Value::Bool(it)) => metadata.add_value(name, it),
            Some(Value::Int(it)) => metadata.add_value(name, it),
            Some(Value::Float(it)) => metadata.add_value(name, it),
            _ => metadata.add_value(name, member.as_str().unwrap()),
        }
    }
    Ok(ResolutionDetails::builder().value(value).variant(variant).reason(reason).flag_metadata(metadata).build())
}

#[async_trait]
impl FeatureProvider for Correct {
    fn metadata(&self) -> &ProviderMetadata {
        &self.metadata
    }

    fn hooks(&self) -> &[HookWrapper] {
        &self.hooks
    }

    async fn resolve_bool_value(&self, key: &str, context: &EvaluationContext) -> Resolved<bool> {
        resolve(key, context, |value| value.as_bool())
    }

    async fn resolve_int_value(&self, key: &str, context: &EvaluationContext) -> Resolved<i64> {
        let whole = |it: f64| (it.fract() == 0.0 && it.abs() < 9e18).then_some(it as i64);
        resolve(key, context, |value| value.as_i64().or(value.as_f64().and_then(whole)))
    }

    async fn resolve_float_value(&self, key: &str, context: &EvaluationContext) -> Resolved<f64> {
        resolve(key, context, |value| value.as_f64().or(value.as_i64().map(|it| it as f64)))
    }

    async fn resolve_string_value(&self, key: &str, context: &EvaluationContext) -> Resolved<String> {
        resolve(key, context, |value| value.as_str().map(String::from))
    }

    async fn resolve_struct_value(&self, key: &str, context: &EvaluationContext) -> Resolved<StructValue> {
        resolve(key, context, |value| value.as_struct().cloned())
    }
}

struct Audit;

#[async_trait]
impl Hook for Audit {
    async fn before<'a>(
        &self,
        _: &HookContext<'a>,
        _: Option<&'a HookHints>,
    ) -> EvaluationResult<Option<EvaluationContext>> {
        Ok(None)
    }

    async fn after<'a>(
        &self,
        _: &HookContext<'a>,
        _: &EvaluationDetails<Value>,
        _: Option<&'a HookHints>,
    ) -> EvaluationResult<()> {
        if has("hook-fails") {
            return Err(error(Code::General("the audit log is full".into())));
        }
        Ok(())
    }

    async fn error<'a>(&self, _: &HookContext<'a>, _: &EvaluationError, _: Option<&'a HookHints>) {}

    async fn finally<'a>(&self, _: &HookContext<'a>, _: &EvaluationDetails<Value>, _: Option<&'a HookHints>) {}
}
