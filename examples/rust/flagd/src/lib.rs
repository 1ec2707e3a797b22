use std::time::Duration;

use open_feature_flagd::{CacheSettings, FlagdOptions, FlagdProvider, ResolverType};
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
        // Nothing else empties its cache, so with the default of 60 s no change would be seen.
        cache_settings: Some(CacheSettings { ttl: Some(Duration::from_millis(100)), ..Default::default() }),
        ..Default::default()
    };
    FlagdProvider::new(options).await.map_err(|error| error.to_string())
}
