package tck.driver;

import dev.openfeature.sdk.ProviderEvent;
import dev.openfeature.sdk.ProviderEventDetails;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Records a provider's events, and the SDK's event at the end of initialisation. */
final class EventLog {
  static final Map<ProviderEvent, String> KINDS =
      Map.of(
          ProviderEvent.PROVIDER_READY, "ready",
          ProviderEvent.PROVIDER_STALE, "stale",
          ProviderEvent.PROVIDER_ERROR, "error",
          ProviderEvent.PROVIDER_CONFIGURATION_CHANGED, "change");

  private final long began = System.nanoTime();
  private final List<Object> events = new ArrayList<>();

  synchronized void add(ProviderEvent event, String source, ProviderEventDetails details) {
    Map<String, Object> record = Json.object("kind", KINDS.get(event), "source", source);
    record.put("at", Main.secondsSince(began));
    if (details != null) {
      record.putAll(
          Json.object(
              "flagsChanged", Values.encode(details.getFlagsChanged()),
              "message", details.getMessage(),
              "errorCode", Values.encode(details.getErrorCode()),
              "metadata", Values.encodeMetadata(details.getEventMetadata())));
    }
    events.add(record);
  }

  synchronized List<Object> since(int start) {
    return new ArrayList<>(events.subList(Math.min(start, events.size()), events.size()));
  }
}
