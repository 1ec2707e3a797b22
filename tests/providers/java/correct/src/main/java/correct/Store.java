package correct;

import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.NoOpProvider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.Timer;
import java.util.concurrent.ConcurrentHashMap;

/** A flag service in memory, which pushes its flags and its outages to providers. */
public final class Store {
  final Set<CorrectProvider> subscribers = ConcurrentHashMap.newKeySet();
  volatile Map<String, Map<String, Object>> flags;
  volatile boolean isDown;
  private Object kept;

  /** The provider does everything right, unless the file $FLAW names one thing to do wrong. */
  public FeatureProvider create() throws IOException {
    String file = System.getenv("FLAW");
    String flaw = file == null ? "" : Files.readString(Path.of(file));
    if (flaw.equals("FactoryFails")) {
      throw new IOException("no key");
    }
    if (flaw.equals("FactoryGivesNothing")) {
      return null;
    }
    if (flaw.equals("HasNoShutdown")) {
      kept = new Timer("poller-1");
    }
    if (flaw.startsWith("HasNoShutdown")) {
      return new NoOpProvider();
    }
    if (flaw.equals("ChildOutlivesTheShutdown")) {
      kept = new ProcessBuilder("sleep", "5").start();
    }
    return flaw.isEmpty() ? new CorrectProvider(this) : new FlawedProvider(this, flaw);
  }

  public void seed(Map<String, Map<String, Map<String, Object>>> file, Map<String, Object> rules) {
    Map<String, Map<String, Object>> served = new HashMap<>(file.get("flags"));
    served.forEach((key, flag) -> flag.put("rules", rules.get(key)));
    flags = served;
    if (!isDown) {
      start();
    }
  }

  public void stop() {
    isDown = true;
    subscribers.forEach(CorrectProvider::onOutage);
  }

  public void start() {
    isDown = false;
    subscribers.forEach(subscriber -> subscriber.onFlags(flags));
  }
}
