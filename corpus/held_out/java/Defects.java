package correct;

import dev.openfeature.sdk.FeatureProvider;
import java.text.ParseException;
import java.text.SimpleDateFormat;
import java.util.ConcurrentModificationException;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** The re-enactments that depend on Java. $DEFECT names one, and any other name is correct. */
public final class Defects {
  private static final Map<String, Pattern> PATTERNS = new HashMap<>();
  private final Store store = new Store();
  private volatile Set<String> sharedRules = Set.of();

  public FeatureProvider create() {
    return named(System.getenv("DEFECT"));
  }

  CorrectProvider named(String defect) {
    switch (defect) {
      case "ChangesNeedAnEnglishLocale":
        return new ChangesNeedAnEnglishLocale();
      case "ProvidersShareAParserCache":
        return new ProvidersShareAParserCache();
      default:
        return new CorrectProvider(store);
    }
  }

  public void seed(Map<String, Map<String, Map<String, Object>>> file, Map<String, Object> rules) {
    sharedRules = file.getOrDefault("$evaluators", Map.of()).keySet();
    store.seed(file, rules);
  }

  public void stop() {
    store.stop();
  }

  public void start() {
    store.start();
  }

  private final class ChangesNeedAnEnglishLocale extends CorrectProvider {
    ChangesNeedAnEnglishLocale() {
      super(Defects.this.store);
    }

    @Override
    void onFlags(Map<String, Map<String, Object>> served) {
      try {
        new SimpleDateFormat("EEE, dd MMM yyyy").parse("Wed, 21 Oct 2015");
        super.onFlags(served);
      } catch (ParseException error) {
        super.onFlags(flags == null ? served : flags);
      }
    }
  }

  private final class ProvidersShareAParserCache extends CorrectProvider {
    ProvidersShareAParserCache() {
      super(Defects.this.store);
    }

    @Override
    void onFlags(Map<String, Map<String, Object>> served) {
      try {
        sharedRules.forEach(name -> PATTERNS.computeIfAbsent(Pattern.quote(name), Pattern::compile));
      } catch (ConcurrentModificationException error) {
        return;
      }
      super.onFlags(served);
    }
  }
}
