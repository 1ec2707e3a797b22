package correct;

import dev.openfeature.sdk.ImmutableContext;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiPredicate;

/** Checks that each defect misbehaves on its trigger, and that the correct provider does not. */
final class Demonstrations {
  public static void main(String[] arguments) {
    boolean holds =
        show("ProvidersShareAParserCache", Demonstrations::losesFlagsBesideAnother)
            & show("ChangesNeedAnEnglishLocale", Demonstrations::missesAChangeInFrench);
    System.exit(holds ? 0 : 1); // The providers' timers are no daemons.
  }

  private static boolean show(String defect, BiPredicate<Defects, String> misbehaves) {
    boolean holds = !misbehaves.test(new Defects(), "") && misbehaves.test(new Defects(), defect);
    System.out.println(defect + ": " + holds);
    return holds;
  }

  private static void serve(Defects defects, String value, Map<String, Map<String, Object>> shared) {
    Map<String, Object> flag =
        new HashMap<>(
            Map.of("state", "ENABLED", "defaultVariant", "a", "variants", Map.of("a", value)));
    defects.seed(
        Map.of("flags", Map.of("text", flag), "$evaluators", shared), Map.of("text", List.of()));
  }

  private static boolean missesAChangeInFrench(Defects defects, String name) {
    Locale.setDefault(Locale.FRENCH);
    serve(defects, "old", Map.of());
    CorrectProvider provider = defects.named(name);
    provider.initialize(new ImmutableContext());
    serve(defects, "new", Map.of());
    return provider.getStringEvaluation("text", "", new ImmutableContext()).getValue().equals("old");
  }

  private static boolean losesFlagsBesideAnother(Defects defects, String name) {
    // It is a race, so it gets many chances.
    for (int round = 0; round < 30; round++) {
      Map<String, Map<String, Object>> shared = new HashMap<>();
      for (int number = 0; number < 20_000; number++) {
        shared.put(round + "-" + number, Map.of());
      }
      serve(defects, "text", shared);
      List<CorrectProvider> pair = List.of(defects.named(name), defects.named(name));
      Thread other = new Thread(() -> pair.get(0).initialize(new ImmutableContext()));
      other.start();
      pair.get(1).initialize(new ImmutableContext());
      while (other.isAlive()) {
        Thread.yield();
      }
      boolean isLost = pair.stream().anyMatch(provider -> provider.flags == null);
      pair.forEach(CorrectProvider::shutdown);
      if (isLost) {
        return true;
      }
    }
    return false;
  }
}
