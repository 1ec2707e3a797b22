package examples;

import dev.openfeature.contrib.providers.ofrep.OfrepProvider;
import dev.openfeature.contrib.providers.ofrep.OfrepProviderOptions;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.Structure;
import java.time.Duration;

/** Makes the OFREP provider of java-sdk-contrib. */
public final class Ofrep {
  public static FeatureProvider create(Structure endpoint) {
    String url = endpoint.getValue("urls").asStructure().getValue("ofrep").asString();
    return OfrepProvider.constructProvider(
        OfrepProviderOptions.builder().baseUrl(url).requestTimeout(Duration.ofSeconds(4)).build());
  }
}
