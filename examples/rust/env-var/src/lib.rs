use std::convert::Infallible;

use open_feature_env_var::EnvVarProvider;
use serde_json::Value;

/// Puts each flag's value into the variable that is named like its key. The process is new for each scenario.
pub async fn provider(endpoint: Value) -> Result<EnvVarProvider, Infallible> {
    for (key, flag) in endpoint["flags"]["flags"].as_object().into_iter().flatten() {
        let value = &flag["variants"][flag["defaultVariant"].as_str().unwrap_or_default()];
        std::env::set_var(key, value.as_str().map_or_else(|| value.to_string(), String::from));
    }
    Ok(EnvVarProvider::default())
}
