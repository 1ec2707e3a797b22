//! Converts between the protocol's JSON and the SDK's values.

use open_feature::{
    EvaluationContext, EvaluationContextFieldValue as Field, FlagMetadata, FlagMetadataValue, StructValue, Value,
};
use serde_json::{json, Map, Value as Json};
use time::format_description::well_known::Rfc3339;
use time::OffsetDateTime;

const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Says what the SDK has no value for.
pub struct Inexpressible(pub &'static str);

pub fn context_from(json: &Json) -> Result<Option<EvaluationContext>, Inexpressible> {
    if json.is_null() {
        return Ok(None);
    }
    let targeting_key = json["targetingKey"].as_str().map(String::from);
    let mut context = EvaluationContext { targeting_key, ..Default::default() };
    for (name, attribute) in members(&json["attributes"]).into_iter().flatten() {
        context.add_custom_field(name, field_from(attribute)?);
    }
    Ok(Some(context))
}

pub fn field_from(json: &Json) -> Result<Field, Inexpressible> {
    if let Some(text) = tagged(json, "$datetime").and_then(Json::as_str) {
        let parse = |text: &str| OffsetDateTime::parse(text, &Rfc3339);
        let moment = parse(text).or_else(|_| parse(&format!("{text}Z")));
        return moment.map(Field::DateTime).map_err(|_| Inexpressible("this date"));
    }
    Ok(match value_from(json)? {
        Value::Bool(it) => Field::Bool(it),
        Value::Int(it) => Field::Int(it),
        Value::Float(it) => Field::Float(it),
        Value::String(it) => Field::String(it),
        // The SDK holds a structure as `dyn Any`. This is the one type that it and every provider know.
        Value::Struct(it) => Field::new_struct(it),
        Value::Array(_) => return Err(Inexpressible("a list as an attribute")),
    })
}

pub fn value_from(json: &Json) -> Result<Value, Inexpressible> {
    let text = |tag| tagged(json, tag).and_then(Json::as_str);
    if let Some(digits) = text("$integer") {
        return digits.parse().map(Value::Int).map_err(|_| Inexpressible("an integer of more than 64 bits"));
    }
    if let Some(digits) = text("$float") {
        return digits.parse().map(Value::Float).map_err(|_| Inexpressible("this number"));
    }
    if tagged(json, "$datetime").or(tagged(json, "$opaque")).is_some() {
        return Err(Inexpressible("a date or bytes inside a structure"));
    }
    Ok(match json {
        Json::Null => return Err(Inexpressible("null")),
        Json::Bool(it) => Value::Bool(*it),
        Json::Number(it) => it.as_i64().map_or(Value::Float(it.as_f64().unwrap_or(f64::NAN)), Value::Int),
        Json::String(it) => Value::String(it.clone()),
        Json::Array(items) => Value::Array(items.iter().map(value_from).collect::<Result<_, _>>()?),
        Json::Object(_) => {
            let fields = members(json).into_iter().flatten().map(|(name, it)| Ok((name.clone(), value_from(it)?)));
            Value::Struct(StructValue { fields: fields.collect::<Result<_, _>>()? })
        }
    })
}

pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(it) => json!(it),
        Value::Int(it) if it.unsigned_abs() > LARGEST_SAFE_INTEGER => json!({"$integer": it.to_string()}),
        Value::Int(it) => json!(it),
        Value::Float(it) if it.is_finite() && it.fract() != 0.0 => json!(it),
        Value::Float(it) => json!({"$float": format!("{it:?}").replace("inf", "Infinity")}),
        Value::String(it) => json!(it),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Struct(it) => object(it.fields.iter().map(|(name, member)| (name.clone(), to_json(member))).collect()),
    }
}

pub fn field_to_json(field: &Field) -> Json {
    match field {
        Field::Bool(it) => json!(it),
        Field::Int(it) => to_json(&Value::Int(*it)),
        Field::Float(it) => to_json(&Value::Float(*it)),
        Field::String(it) => json!(it),
        Field::DateTime(it) => json!({"$datetime": it.format(&Rfc3339).ok()}),
        Field::Struct(it) => it.downcast_ref::<StructValue>().map_or(Json::Null, |it| to_json(&it.clone().into())),
    }
}

pub fn metadata_to_json(metadata: &FlagMetadata) -> Json {
    let member = |value: &FlagMetadataValue| match value {
        FlagMetadataValue::Bool(it) => json!(it),
        FlagMetadataValue::Int(it) => to_json(&Value::Int(*it)),
        FlagMetadataValue::Float(it) => to_json(&Value::Float(*it)),
        FlagMetadataValue::String(it) => json!(it),
    };
    object(metadata.values.iter().map(|(name, value)| (name.clone(), member(value))).collect())
}

fn object(members: Map<String, Json>) -> Json {
    let looks_tagged = members.len() == 1 && members.keys().all(|name| name.starts_with('$'));
    if looks_tagged {
        json!({"$object": members})
    } else {
        Json::Object(members)
    }
}

fn members(json: &Json) -> Option<&Map<String, Json>> {
    tagged(json, "$object").unwrap_or(json).as_object()
}

fn tagged<'a>(json: &'a Json, tag: &str) -> Option<&'a Json> {
    json.as_object().filter(|members| members.len() == 1)?.get(tag)
}
