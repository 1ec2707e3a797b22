package tck.driver;

import dev.openfeature.sdk.EventProvider;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.ImmutableMetadata;
import dev.openfeature.sdk.ProviderEvent;
import dev.openfeature.sdk.ProviderEventDetails;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reaches the parts of the SDK that are private, or that only some releases have. */
final class Reflection {
  private Reflection() {}

  /** Null if this release lacks it. */
  static Method method(Class<?> type, String name, Class<?>... parameters) {
    try {
      return type.getMethod(name, parameters);
    } catch (NoSuchMethodException absent) {
      return null;
    }
  }

  /** Names the optional methods that the class does not inherit from the SDK. Null if unknown. */
  static List<String> optionalMembers(Class<?> type) {
    Method[] methods;
    try {
      methods = type.getMethods();
    } catch (LinkageError optionalDependencyIsAbsent) {
      return null;
    }
    return Stream.of(methods)
        .filter(method -> method.getDeclaringClass() != FeatureProvider.class)
        .filter(method -> method.getDeclaringClass() != EventProvider.class)
        .map(Method::getName)
        .filter(List.of("initialize", "shutdown", "track")::contains)
        .distinct()
        .sorted()
        .collect(Collectors.toList());
  }

  /** Invokes the method, and rethrows its exception unwrapped. */
  static Object invoke(Method method, Object target, Object... arguments) {
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException thrown) {
      throw Reflection.<RuntimeException>rethrow(thrown.getCause());
    } catch (IllegalAccessException error) {
      throw unsupported(error);
    }
  }

  @SuppressWarnings("unchecked")
  static <T extends Throwable> T rethrow(Throwable error) throws T {
    throw (T) error;
  }

  /** Returns the metadata's members, which older releases cannot list. */
  static Object membersOf(ImmutableMetadata metadata) {
    try {
      return field(ImmutableMetadata.class, "metadata").get(metadata);
    } catch (ReflectiveOperationException error) {
      throw unsupported(error);
    }
  }

  /**
   * Makes this provider emit on the caller's thread. The SDK's thread pool would lose the order of
   * its events.
   */
  static void emitOnCallersThread(EventProvider provider) {
    try {
      field(EventProvider.class, "emitterExecutor").set(provider, new CallersThread());
    } catch (ReflectiveOperationException error) {
      throw unsupported(error);
    }
  }

  /** Sets the provider's event listener, in place of the SDK. Null removes it. */
  static void listen(
      EventProvider provider, BiConsumer<ProviderEvent, ProviderEventDetails> listener) {
    try {
      Field field = field(EventProvider.class, "eventProviderListener");
      Class<?>[] types = {field.getType()};
      field.set(
          provider,
          listener == null
              ? null
              : Proxy.newProxyInstance(
                  types[0].getClassLoader(),
                  types,
                  (proxy, method, arguments) -> {
                    if (method.getDeclaringClass() == Object.class) {
                      return method.invoke(listener, arguments);
                    }
                    listener.accept(
                        (ProviderEvent) arguments[0], (ProviderEventDetails) arguments[1]);
                    return null;
                  }));
    } catch (ReflectiveOperationException error) {
      throw unsupported(error);
    }
  }

  private static Field field(Class<?> type, String name) throws NoSuchFieldException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  static Errors.Refusal unsupported(Exception error) {
    String hint = "It is tested with 1.15 to 1.22. If yours is later, please report this.";
    return Errors.setupError(
        "The driver does not work with this release of dev.openfeature:sdk.",
        hint,
        error.toString());
  }

  /** Like the pool that it replaces, it takes no work after EventProvider.shutdown. */
  private static final class CallersThread extends AbstractExecutorService {
    private volatile boolean isShutdown;

    @Override
    public void execute(Runnable work) {
      if (isShutdown) {
        throw new RejectedExecutionException(
            "EventProvider.shutdown has ended the pool for events");
      }
      work.run();
    }

    @Override
    public void shutdown() {
      isShutdown = true;
    }

    @Override
    public List<Runnable> shutdownNow() {
      shutdown();
      return List.of();
    }

    @Override
    public boolean isShutdown() {
      return isShutdown;
    }

    @Override
    public boolean isTerminated() {
      return isShutdown;
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) {
      return isShutdown;
    }
  }
}
