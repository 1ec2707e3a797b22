use open_feature_flagd::{FlagdOptions, FlagdProvider, ResolverType};
use serde_json::Value;

pub async fn provider(endpoint: Value) -> Result<FlagdProvider, String> {
    let options = FlagdOptions {
        resolver_type: ResolverType::Rpc,
        host: endpoint["host"].as_str().ok_or("there is no host")?.into(),
        port: serde_json::from_value(endpoint["ports"]["flagd-rpc"].clone()).map_err(|error| error.to_string())?,
        // The default of 500 ms is too little on a busy machine.
        deadline_ms: 2000,
        retry_backoff_ms: 50,
        retry_backoff_max_ms: 100,
        ..Default::default()
    };
    FlagdProvider::new(options).await.map_err(|error| error.to_string())
}
