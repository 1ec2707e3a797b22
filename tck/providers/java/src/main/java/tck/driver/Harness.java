package tck.driver;

import dev.openfeature.sdk.Client;
import dev.openfeature.sdk.ErrorCode;
import dev.openfeature.sdk.EvaluationContext;
import dev.openfeature.sdk.EventProvider;
import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.Metadata;
import dev.openfeature.sdk.MutableContext;
import dev.openfeature.sdk.MutableTrackingEventDetails;
import dev.openfeature.sdk.OpenFeatureAPI;
import dev.openfeature.sdk.ProviderEvent;
import dev.openfeature.sdk.ProviderEventDetails;
import dev.openfeature.sdk.Structure;
import dev.openfeature.sdk.Value;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;

/** Holds one provider from its construction to its release. */
final class Harness {
  /** The message of the events that are passed on to the SDK, to tell them from its own. */
  private static final String RELAYED = "relayed by provider-tck";

  /** How long an emitting provider waits for our handler, which may need the provider's lock. */
  private static final long HEAD_START_MILLIS = 50;

  private static final OpenFeatureAPI API = OpenFeatureAPI.getInstance();
  private static final Semaphore ANNOUNCED = new Semaphore(0);
  private static final Method INITIALIZE_IN_DOMAIN =
      Reflection.method(FeatureProvider.class, "initialize", EvaluationContext.class, String.class);

  static {
    for (ProviderEvent event :
        List.of(ProviderEvent.PROVIDER_READY, ProviderEvent.PROVIDER_ERROR)) {
      API.on(event, details -> ANNOUNCED.release(RELAYED.equals(details.getMessage()) ? 0 : 1));
    }
  }

  final Owner owner = new Owner(Thread.currentThread().getThreadGroup());
  final EventLog log = new EventLog();
  private final Object baseContext;
  private final String domain;
  private final Client client;
  private final Function<Object, Evaluation> evaluations;
  private final List<Object> watchedAnswers = new CopyOnWriteArrayList<>();
  private volatile Object watchedRequest;
  private volatile Throwable failureToStart;
  private volatile EventHold hold = new EventHold(0);
  private FeatureProvider provider;
  private ProviderProxy proxy;

  Harness(Object baseContext, String domain, Supplier<Map<String, Object>> flags) {
    this.baseContext = baseContext;
    this.domain = domain;
    client = API.getClient(domain);
    client.addHooks(Evaluation.SWALLOWED);
    evaluations = request -> new Evaluation(client, provider, Json.members(request), flags.get());
  }

  /** Calls into the provider, and returns the protocol's record of the call. */
  Map<String, Object> attempt(Callable<Object> work) {
    try {
      return Json.object("result", owner.run(work));
    } catch (Throwable error) {
      Map<String, Object> record = Errors.raised(error);
      record.putAll(Json.object("errorCode", Values.encode(Errors.codeOf(error))));
      return record;
    }
  }

  Object build(Adoption adoption, String factory, Object endpoint) {
    provider = adoption.makeProvider(factory, endpoint);
    if (provider instanceof EventProvider) {
      Reflection.emitOnCallersThread((EventProvider) provider);
    }
    return Reflection.optionalMembers(provider.getClass());
  }

  /** Like attempt, for an initialisation whose events are held back for up to that long. */
  Map<String, Object> attemptHolding(long nanos, Callable<Object> work) {
    hold = new EventHold(nanos);
    try {
      return attempt(work);
    } finally {
      hold.end();
    }
  }

  /**
   * Registers the provider. It avoids setProviderAndWait, whose lock holds back events until
   * initialisation has ended.
   */
  Object register() throws InterruptedException {
    Metadata metadata = provider.getMetadata();
    String name = metadata == null ? null : metadata.getName();
    proxy = new ProviderProxy(provider, () -> name, this::initializeForTheSdk);
    API.setEvaluationContext(Values.context(baseContext));
    ANNOUNCED.drainPermits();
    API.setProvider(domain, proxy);
    ANNOUNCED.acquire();
    if (failureToStart == null) {
      log.add(ProviderEvent.PROVIDER_READY, "sdk", null);
      return null;
    }
    ErrorCode code = Errors.codeOf(failureToStart);
    log.add(
        ProviderEvent.PROVIDER_ERROR,
        "sdk",
        ProviderEventDetails.builder()
            .message(Errors.describe(failureToStart))
            .errorCode(code == null ? ErrorCode.GENERAL : code)
            .build());
    throw Reflection.<RuntimeException>rethrow(failureToStart);
  }

  private void initializeForTheSdk() {
    try {
      if (provider instanceof EventProvider) {
        Reflection.listen((EventProvider) provider, this::relay);
      }
      owner.run(this::initialize);
    } catch (Throwable error) {
      failureToStart = error;
      // The SDK would never announce an Error.
      throw Reflection.<RuntimeException>rethrow(
          error instanceof Exception ? error : new ExecutionException(error));
    }
  }

  /** Logs an event once the client's status reflects it. */
  private void relay(ProviderEvent event, ProviderEventDetails details) {
    if (event == ProviderEvent.PROVIDER_READY || event == ProviderEvent.PROVIDER_ERROR) {
      hold.await();
    }
    synchronized (log) {
      ErrorCode code = details == null ? null : details.getErrorCode();
      proxy.emit(event, ProviderEventDetails.builder().message(RELAYED).errorCode(code).build());
      log.add(event, "provider", details);
    }
    Object request = watchedRequest;
    if (event == ProviderEvent.PROVIDER_CONFIGURATION_CHANGED && request != null) {
      try {
        owner
            .start(() -> watchedAnswers.add(evaluations.apply(request).answer()))
            .get(HEAD_START_MILLIS, TimeUnit.MILLISECONDS);
      } catch (InterruptedException interrupted) {
        Thread.currentThread().interrupt();
      } catch (ExecutionException | TimeoutException late) {
        // The answer is recorded when the handler finishes.
      }
    }
  }

  List<Object> watch(Object request) {
    watchedRequest = request;
    return List.copyOf(watchedAnswers);
  }

  String status() {
    return isBound()
        ? client.getProviderState().name().toLowerCase(Locale.ROOT).replace('_', '-')
        : "not-ready";
  }

  private boolean isBound() {
    return API.getProvider(domain) == proxy;
  }

  /** Returns how many events there were at its end. */
  Object initialize() throws Exception {
    hold.initialiser = Thread.currentThread();
    if (INITIALIZE_IN_DOMAIN != null) {
      Reflection.invoke(INITIALIZE_IN_DOMAIN, provider, Values.context(baseContext), domain);
    } else {
      provider.initialize(Values.context(baseContext));
    }
    return log.since(0).size();
  }

  Object shutdown() {
    provider.shutdown();
    return null;
  }

  String name() {
    return provider.getMetadata().getName();
  }

  Map<String, Object> providersPackage() {
    return Adoption.packageOf(provider.getClass());
  }

  List<Object> hooks(Object request) {
    return ProviderHook.runAll(evaluations.apply(request));
  }

  List<Object> evaluate(List<?> requests, boolean together, Runnable progress) {
    CountDownLatch begin = new CountDownLatch(together ? requests.size() : 0);
    List<Evaluation> asked = new ArrayList<>();
    for (Object request : requests) {
      if ("client".equals(Json.members(request).get("via")) && !isBound()) {
        throw Errors.providerFault("The client is not bound to the provider under test");
      }
      asked.add(evaluations.apply(request));
    }
    List<Future<Object>> overlapping = new ArrayList<>();
    for (Evaluation evaluation : together ? asked : List.<Evaluation>of()) {
      overlapping.add(
          owner.start(
              () -> {
                begin.countDown();
                begin.await();
                return evaluation.answer();
              }));
    }
    List<Object> answers = new ArrayList<>();
    for (int i = 0; i < asked.size(); i++) {
      answers.add(together ? Owner.resultOf(overlapping.get(i)) : asked.get(i).answer());
      progress.run();
    }
    return answers;
  }

  /** Names the arguments that the provider changed. With no details, the SDK passes null. */
  List<String> track(Map<String, Object> request) {
    String name = (String) request.get("name");
    MutableContext context = Values.context(request.get("context"));
    MutableTrackingEventDetails details =
        request.containsKey("details") ? trackingDetails(request.get("details")) : null;
    Supplier<List<String>> altered =
        Values.watch(Json.object("context", context, "details", details));
    if (!"client".equals(request.get("via"))) {
      provider.track(name, new MutableContext(context.asMap()), details);
    } else if (details == null) {
      client.track(name, context);
    } else {
      client.track(name, context, details);
    }
    return altered.get();
  }

  private static MutableTrackingEventDetails trackingDetails(Object data) {
    Structure given = Values.decode(data).asStructure();
    Value value = given.getValue("value");
    Value attributes = given.getValue("attributes");
    MutableTrackingEventDetails details =
        new MutableTrackingEventDetails(value == null ? null : (Number) value.asObject());
    if (attributes != null && attributes.isStructure()) {
      attributes.asStructure().asMap().forEach(details::add);
    }
    return details;
  }

  void release() {
    watchedRequest = null;
    owner.release();
    if (provider instanceof EventProvider) {
      Reflection.listen((EventProvider) provider, null);
    }
  }
}
