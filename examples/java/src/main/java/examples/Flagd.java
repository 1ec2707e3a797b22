package examples;

import dev.openfeature.contrib.providers.flagd.Config;
import dev.openfeature.contrib.providers.flagd.FlagdOptions;
import dev.openfeature.contrib.providers.flagd.FlagdProvider;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.Structure;

/** Makes the flagd provider of java-sdk-contrib, with the resolver that $RESOLVER names. */
public final class Flagd {
  /** The default deadline of 500 ms is far too little for a busy JVM that has just started. */
  public static FeatureProvider create(Structure endpoint) {
    return provider(endpoint, 5000);
  }

  /** A start gives up after twice the deadline, which the suite should not have to wait out. */
  public static FeatureProvider unavailable(Structure endpoint) {
    return provider(endpoint, 500);
  }

  private static FeatureProvider provider(Structure endpoint, int deadlineMs) {
    boolean isInProcess = "in-process".equals(System.getenv("RESOLVER"));
    Structure ports = endpoint.getValue("ports").asStructure();
    return new FlagdProvider(
        FlagdOptions.builder()
            .resolverType(isInProcess ? Config.Resolver.IN_PROCESS : Config.Resolver.RPC)
            .host(endpoint.getValue("host").asString())
            .port(ports.getValue(isInProcess ? "flagd-sync" : "flagd-rpc").asInteger())
            .deadline(deadlineMs)
            // On a server without this deprecated call, each start would wait out the deadline.
            .syncMetadataDisabled(true)
            .build());
  }
}
