package tck.driver;

import dev.openfeature.sdk.OpenFeatureAPI;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/** The driver for dev.openfeature:sdk. Its argument is the name of the author's class. */
public final class Main {
  private static final int PROTOCOL_VERSION = 1;
  private static final String FEATURES =
      "events status metadata version shutdown initialize echo baseContext direct minimal together"
          + " tamper watch hooks track leaks batch tagged altered dateRules swap startUp hold caFile interrupted";
  private static final double PROGRESS_SECONDS = 0.25;

  private final String className;
  private final OutputStream replies;
  private final StartUp startUp = new StartUp();
  private long lastLine;
  private Adoption adoption;
  private Object baseContext;
  private Harness harness;
  private Harness aside;
  private boolean isSwapped;
  private volatile Map<String, Object> flags = Map.of();

  private Main(String className, OutputStream replies) {
    this.className = className;
    this.replies = replies;
  }

  /**
   * Serves requests. tck avoids the standard streams where it can, since the JVM writes warnings to
   * stdout.
   */
  public static void main(String[] arguments) throws IOException {
    String[] pipes = System.getenv().getOrDefault("TCK_DRIVER_PIPES", "").split(" ");
    boolean hasOwnPipes = pipes.length == 2;
    InputStream in = hasOwnPipes ? new FileInputStream("/dev/fd/" + pipes[0]) : System.in;
    OutputStream out =
        hasOwnPipes
            ? new FileOutputStream("/dev/fd/" + pipes[1], true)
            : new FileOutputStream(FileDescriptor.out);
    System.setIn(InputStream.nullInputStream());
    System.setOut(System.err);
    Main driver = new Main(arguments[0], out);
    BufferedReader requests = new BufferedReader(new InputStreamReader(in, StandardCharsets.UTF_8));
    int status = 1;
    try {
      for (String line; (line = requests.readLine()) != null; ) {
        driver.answer(Json.members(Json.parse(line)));
      }
      status = 0;
    } catch (Throwable error) {
      error.printStackTrace();
    }
    Runtime.getRuntime()
        .halt(status); // Neither the provider's threads nor its shutdown hooks hold it up.
  }

  private void answer(Map<String, Object> request) {
    lastLine = System.nanoTime();
    Map<String, Object> reply = new HashMap<>();
    try {
      reply.put("result", handle(request));
    } catch (Errors.Refusal refusal) {
      reply = refusal.reply;
    } catch (Exception | LinkageError error) {
      StringWriter stack = new StringWriter();
      error.printStackTrace(new PrintWriter(stack));
      String message =
          "provider-tck itself failed, in its Java driver. This is no fault of the provider's.";
      reply =
          Errors.setupError(message, "Please report it, with this stack.", stack.toString()).reply;
    }
    send(request, reply);
  }

  private void send(Map<String, Object> request, Map<String, Object> reply) {
    reply.put("id", request.get("id"));
    try {
      replies.write(Values.replyLine(reply).getBytes(StandardCharsets.US_ASCII));
    } catch (IOException nobodyListens) {
      Runtime.getRuntime().halt(0);
    }
    lastLine = System.nanoTime();
  }

  private Object handle(Map<String, Object> request) {
    String op = String.valueOf(request.get("op"));
    switch (op) {
      case "hello":
        baseContext = request.get("context");
        adoption = new Adoption(className);
        return greeting();
      case "echo":
        return Values.encode(Values.decode(request.get("value")));
      case "seed":
        noteFlags(request);
        adoption.control(op, request.get("flags"), request.get("rules"));
        return null;
      case "stop":
      case "start":
        adoption.control(op);
        return null;
      case "build":
        if (harness != null) {
          harness.release();
        }
        harness =
            new Harness(
                baseContext, isSwapped ? "provider-tck-second" : "provider-tck", () -> flags);
        Map<String, Object> endpoint = Json.members(request.get("endpoint"));
        noteFlags(endpoint);
        String factory =
            Boolean.TRUE.equals(request.get("unavailable")) ? "unavailable" : Adoption.FACTORY;
        return harness.attempt(() -> harness.build(adoption, factory, endpoint));
      case "swap":
        Harness other = aside;
        aside = harness;
        harness = other;
        isSwapped = !isSwapped;
        return null;
      case "startUp":
        return startUp.secondsBetween((Number) request.get("from"), (Number) request.get("to"));
      case "metadata":
        return harness.attempt(harness::name);
      case "version":
        return harness.providersPackage();
      default:
        // A dead thread is reported only in these replies, where a fault fails the scenario.
        Object result = handleInScenario(op, request);
        harness.owner.throwIfThreadDied();
        return result;
    }
  }

  private Object handleInScenario(String op, Map<String, Object> request) {
    switch (op) {
      case "register":
        return harness.attemptHolding(holdOf(request), harness::register);
      case "evaluate":
        boolean together = Boolean.TRUE.equals(request.get("together"));
        return harness.owner.run(
            asTheCaller(
                request,
                () ->
                    harness.evaluate(
                        (List<?>) request.get("requests"), together, () -> showProgress(request))));
      case "events":
        return harness.log.since((Integer) request.get("start"));
      case "watch":
        return harness.watch(request.get("request"));
      case "status":
        return harness.status();
      case "initialize":
        return harness.attemptHolding(holdOf(request), harness::initialize);
      case "shutdown":
        return harness.attempt(asTheCaller(request, harness::shutdown));
      case "hooks":
        return harness.attempt(() -> harness.hooks(request.get("request")));
      case "track":
        return harness.attempt(() -> harness.track(request));
      case "leaks":
        return harness.attempt(harness.owner::stillRunning);
      case "release":
        harness.release();
        return null;
      default:
        throw new IllegalArgumentException(op);
    }
  }

  /** Makes the work run on an interrupted thread, if the request says so. Its pool clears that. */
  private static Callable<Object> asTheCaller(Map<String, Object> request, Callable<Object> work) {
    return () -> {
      if (Boolean.TRUE.equals(request.get("interrupted"))) {
        Thread.currentThread().interrupt();
      }
      return work.call();
    };
  }

  private Map<String, Object> greeting() {
    Object version = Adoption.packageOf(OpenFeatureAPI.class).get("version");
    Map<String, Object> inexpressible =
        Json.object(
            "@async",
            "the Java SDK has no asynchronous accessors",
            "@clean-exit",
            "the driver cannot tell what would keep a process from exiting");
    if (!Accessor.LONG.exists()) {
      inexpressible.put(
          "@large-integers", "before 1.22, the Java SDK's integer accessor has 32 bits");
    }
    return Json.object(
        "version",
        PROTOCOL_VERSION,
        "language",
        "java",
        "sdk",
        Json.object(
            "name", "dev.openfeature:sdk", "version", version == null ? "unknown" : version),
        "inexpressible",
        inexpressible,
        "exports",
        adoption.exports(),
        "features",
        List.of(FEATURES.split(" ")),
        "examines",
        List.of("threads", "timers"),
        "overlooks",
        Owner.overlooked());
  }

  private void noteFlags(Map<String, Object> holder) {
    flags = Json.members(Json.members(holder.get("flags")).get("flags"));
  }

  private void showProgress(Map<String, Object> request) {
    if (secondsSince(lastLine) >= PROGRESS_SECONDS) {
      send(request, Json.object("progress", true));
    }
  }

  private static long holdOf(Map<String, Object> request) {
    return (long) (Math.min(((Number) request.getOrDefault("hold", 0)).doubleValue(), 1e9) * 1e9);
  }

  static double secondsSince(long began) {
    return (System.nanoTime() - began) / 1e9;
  }
}
