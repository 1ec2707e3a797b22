use open_feature_ofrep::{OfrepOptions, OfrepProvider};
use serde_json::Value;

pub async fn provider(endpoint: Value) -> Result<OfrepProvider, String> {
    let base_url = endpoint["urls"]["ofrep"].as_str().ok_or("the backend has no OFREP port")?.into();
    OfrepProvider::new(OfrepOptions { base_url, ..Default::default() }).await.map_err(|error| error.to_string())
}
