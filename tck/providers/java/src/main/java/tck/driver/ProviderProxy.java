package tck.driver;

import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.EventProvider;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.Hook;
import dev.openfeature.sdk.Metadata;
import dev.openfeature.sdk.ProviderEvaluation;
import dev.openfeature.sdk.TrackingEventDetails;
import dev.openfeature.sdk.Value;
import java.util.List;

/** Is registered with the SDK in the provider's place, and forwards all but the lifecycle. */
final class ProviderProxy extends EventProvider {
  private final FeatureProvider provider;
  private final Metadata metadata;
  private final Runnable initializer;

  /**
   * The SDK asks for the metadata with each event, while locks are held, so the provider is asked
   * only once.
   */
  ProviderProxy(FeatureProvider provider, Metadata metadata, Runnable initializer) {
    this.provider = provider;
    this.metadata = metadata;
    this.initializer = initializer;
    Reflection.emitOnCallersThread(this);
  }

  @Override
  public Metadata getMetadata() {
    return metadata;
  }

  @Override
  public void initialize(EvaluationContext context) {
    initializer.run();
  }

  /**
   * Does nothing. The SDK calls it when the next provider is set, but the suite has shut this one
   * down.
   */
  @Override
  public void shutdown() {}

  @Override
  @SuppressWarnings("rawtypes")
  public List<Hook> getProviderHooks() {
    return provider.getProviderHooks();
  }

  @Override
  public void track(String name, EvaluationContext context, TrackingEventDetails details) {
    provider.track(name, context, details);
  }

  @Override
  public ProviderEvaluation<Boolean> getBooleanEvaluation(
      String key, Boolean fallback, EvaluationContext context) {
    return provider.getBooleanEvaluation(key, fallback, context);
  }

  @Override
  public ProviderEvaluation<String> getStringEvaluation(
      String key, String fallback, EvaluationContext context) {
    return provider.getStringEvaluation(key, fallback, context);
  }

  @Override
  public ProviderEvaluation<Integer> getIntegerEvaluation(
      String key, Integer fallback, EvaluationContext context) {
    return provider.getIntegerEvaluation(key, fallback, context);
  }

  /** Overrides a method that exists from SDK 1.22 on. */
  @SuppressWarnings("unchecked")
  public ProviderEvaluation<Long> getLongEvaluation(
      String key, Long fallback, EvaluationContext context) {
    return (ProviderEvaluation<Long>) Accessor.LONG.resolve(provider, key, fallback, context);
  }

  @Override
  public ProviderEvaluation<Double> getDoubleEvaluation(
      String key, Double fallback, EvaluationContext context) {
    return provider.getDoubleEvaluation(key, fallback, context);
  }

  @Override
  public ProviderEvaluation<Value> getObjectEvaluation(
      String key, Value fallback, EvaluationContext context) {
    return provider.getObjectEvaluation(key, fallback, context);
  }
}
