package tck.driver;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Delays what other threads emit during one initialisation, so that it comes before the end only if
 * the initialisation waits for it.
 */
final class EventHold {
  volatile Thread initialiser;
  private final CountDownLatch ended = new CountDownLatch(1);
  private final long nanos;

  EventHold(long nanos) {
    this.nanos = nanos;
  }

  void await() {
    try {
      if (Thread.currentThread() != initialiser) {
        ended.await(nanos, TimeUnit.NANOSECONDS);
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  void end() {
    ended.countDown();
  }
}
