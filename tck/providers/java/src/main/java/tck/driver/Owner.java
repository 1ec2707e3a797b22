package tck.driver;

import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;

/** Tracks the threads of one provider. A new thread joins the group of the one that starts it. */
final class Owner extends ThreadGroup {
  /**
   * Name prefixes of our threads, the SDK's, and those that libraries share or end by themselves.
   */
  private static final List<String> NOT_THE_PROVIDERS =
      List.of(
          "tck-",
          "openfeature-",
          "ForkJoinPool.commonPool-",
          "CompletableFutureDelayScheduler",
          "HttpClient-",
          "Keep-Alive-",
          "process reaper",
          "grpc-default-",
          "grpc-nio-",
          "grpc-shared-",
          "grpc-timer-",
          "globalEventExecutor-",
          "OkHttp ",
          "Okio ");

  private static int built;

  private final int number = ++built;
  private final ExecutorService calls =
      Executors.newCachedThreadPool(work -> new Thread(this, work, "tck-call"));
  private final AtomicReference<String> uncaught = new AtomicReference<>();
  private boolean isReleased;

  Owner(ThreadGroup parent) {
    super(parent, "provider");
  }

  /** Names the threads that an owner cannot see. A virtual thread belongs to no group of ours. */
  static List<String> overlooked() {
    List<String> kinds = new ArrayList<>(List.of("work on shared pools", "native threads"));
    if (Runtime.version().feature() >= 21) {
      kinds.add("virtual threads");
    }
    return kinds;
  }

  <T> Future<T> start(Callable<T> work) {
    return calls.submit(work);
  }

  /** The work's result, or what it threw. */
  <T> T run(Callable<T> work) {
    return resultOf(start(work));
  }

  static <T> T resultOf(Future<T> future) {
    try {
      return future.get();
    } catch (ExecutionException thrown) {
      throw Reflection.<RuntimeException>rethrow(thrown.getCause());
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  @Override
  public synchronized void uncaughtException(Thread thread, Throwable error) {
    uncaught.compareAndSet(
        null,
        "The provider's " + nameOf(thread) + " died of an uncaught " + Errors.withFrames(error));
    super.uncaughtException(thread, error);
    if (isReleased) {
      // No later request is about this provider, so the driver ends and names it.
      System.err.println("provider-tck: provider " + number + " crashed");
      Runtime.getRuntime().halt(1);
    }
  }

  /** Java only prints an uncaught exception, but the application has lost the thread. */
  void throwIfThreadDied() {
    String message = uncaught.getAndSet(null);
    if (message != null) {
      throw Errors.providerFault(message);
    }
  }

  /** The names of the threads that are running. */
  List<String> stillRunning() {
    TreeSet<String> names = new TreeSet<>();
    threads().forEach(thread -> names.add(nameOf(thread)));
    return new ArrayList<>(names);
  }

  private List<Thread> threads() {
    Thread[] all = new Thread[2 * activeCount() + 16];
    List<Thread> found = new ArrayList<>();
    for (int i = enumerate(all) - 1; i >= 0; i--) {
      if (NOT_THE_PROVIDERS.stream().noneMatch(all[i].getName()::startsWith)) {
        found.add(all[i]);
      }
    }
    return found;
  }

  /** The numbers in default names differ from run to run. */
  private static String nameOf(Thread thread) {
    return "thread " + thread.getName().replaceAll("[-_]\\d+", "");
  }

  synchronized void release() {
    isReleased = true;
    calls.shutdown();
  }
}
