//! Lets the driver call a provider that the SDK owns.

use std::sync::{Arc, OnceLock, Weak};

use open_feature::provider::{FeatureProvider, ProviderMetadata, ProviderStatus, ResolutionDetails};
use open_feature::{async_trait, EvaluationContext, EvaluationResult, HookWrapper, StructValue};

pub type Provider = Arc<dyn FeatureProvider>;
type Resolved<T> = EvaluationResult<ResolutionDetails<T>>;

/// What the SDK is given. It owns the provider, so the SDK's shutdown still drops it.
pub struct Shared {
    pub provider: Provider,
    /// Set after the initialisation, which needs the only reference.
    pub handle: Arc<OnceLock<Weak<dyn FeatureProvider>>>,
}

#[async_trait]
impl FeatureProvider for Shared {
    async fn initialize(&mut self, context: &EvaluationContext) {
        Arc::get_mut(&mut self.provider).expect("no evaluation is under way").initialize(context).await;
        self.handle.get_or_init(|| Arc::downgrade(&self.provider));
    }

    fn status(&self) -> ProviderStatus {
        self.provider.status()
    }

    fn metadata(&self) -> &ProviderMetadata {
        self.provider.metadata()
    }

    fn hooks(&self) -> &[HookWrapper] {
        self.provider.hooks()
    }

    async fn resolve_bool_value(&self, key: &str, context: &EvaluationContext) -> Resolved<bool> {
        self.provider.resolve_bool_value(key, context).await
    }

    async fn resolve_int_value(&self, key: &str, context: &EvaluationContext) -> Resolved<i64> {
        self.provider.resolve_int_value(key, context).await
    }

    async fn resolve_float_value(&self, key: &str, context: &EvaluationContext) -> Resolved<f64> {
        self.provider.resolve_float_value(key, context).await
    }

    async fn resolve_string_value(&self, key: &str, context: &EvaluationContext) -> Resolved<String> {
        self.provider.resolve_string_value(key, context).await
    }

    async fn resolve_struct_value(&self, key: &str, context: &EvaluationContext) -> Resolved<StructValue> {
        self.provider.resolve_struct_value(key, context).await
    }
}
