package tck.driver;

import java.lang.management.ClassLoadingMXBean;
import java.lang.management.ManagementFactory;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * Measures when the JVM was loading classes. A cold JVM can make a provider miss its own deadline,
 * which is not the provider's fault.
 */
final class StartUp {
  private static final long TICK_NANOS = 20_000_000;

  /** The start and the end of each tick in which a class was loaded. */
  private final Queue<long[]> loading = new ConcurrentLinkedQueue<>();

  StartUp() {
    Thread watcher = new Thread(this::watch, "tck-start-up");
    watcher.setDaemon(true);
    watcher.start();
  }

  /** Both times are in seconds before now. */
  double secondsBetween(Number from, Number to) {
    long now = System.nanoTime();
    double seconds = 0;
    for (long[] tick : loading) {
      double began = Math.min((now - tick[0]) / 1e9, from.doubleValue());
      double ended = Math.max((now - tick[1]) / 1e9, to.doubleValue());
      seconds += Math.max(0, began - ended);
    }
    return seconds;
  }

  private void watch() {
    ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
    long count = classes.getTotalLoadedClassCount();
    long ticked = System.nanoTime();
    while (true) {
      LockSupport.parkNanos(TICK_NANOS);
      long nextCount = classes.getTotalLoadedClassCount();
      long now = System.nanoTime();
      if (nextCount > count) {
        loading.add(new long[] {ticked, now});
      }
      count = nextCount;
      ticked = now;
    }
  }
}
