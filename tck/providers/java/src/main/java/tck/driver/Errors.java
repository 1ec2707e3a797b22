package tck.driver;

import dev.openfeature.sdk.ErrorCode;
import dev.openfeature.sdk.exceptions.OpenFeatureError;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The driver's errors, and the records of a provider's exceptions. */
final class Errors {
  private static final int MAX_FRAMES = 64;
  private static final int MAX_CAUSES = 5;

  private Errors() {}

  /** Ends the request with an error or a fault in place of a result. */
  static final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;
    final transient Map<String, Object> reply;

    private Refusal(Map<String, Object> reply) {
      this.reply = reply;
    }
  }

  static Refusal setupError(String message, String hint, String detail) {
    return new Refusal(
        Json.object("error", Json.object("message", message, "hint", hint, "detail", detail)));
  }

  static Refusal providerFault(String message) {
    return new Refusal(Json.object("fault", message));
  }

  static ErrorCode codeOf(Throwable error) {
    return error instanceof OpenFeatureError ? ((OpenFeatureError) error).getErrorCode() : null;
  }

  static String describe(Throwable error) {
    String message = error.getMessage();
    return Values.typeName(error) + (message == null || message.isEmpty() ? "" : ": " + message);
  }

  /** Returns the protocol's members for an exception that escaped. A Refusal is rethrown. */
  static Map<String, Object> raised(Throwable error) {
    if (error instanceof Refusal) {
      throw (Refusal) error;
    }
    return Json.object("raised", describe(error), "frames", framesOf(error));
  }

  /**
   * Returns the frames of the provider and its libraries, outermost first, or null. A file is named
   * by its package.
   */
  static List<String> framesOf(Throwable error) {
    List<String> frames = new ArrayList<>();
    for (StackTraceElement frame : error.getStackTrace()) {
      String name = frame.getClassName();
      boolean isOthers =
          frame.getModuleName() != null
              || name.startsWith("tck.driver.")
              || name.startsWith("dev.openfeature.sdk.")
              || name.startsWith("jdk.internal.");
      if (!isOthers && frames.size() < MAX_FRAMES) {
        int split = name.lastIndexOf('.') + 1;
        String file = frame.getFileName() == null ? name.substring(split) : frame.getFileName();
        String place =
            name.substring(0, split).replace('.', '/')
                + file
                + ":"
                + Math.max(frame.getLineNumber(), 0);
        frames.add(0, place + " in " + name.substring(split) + "." + frame.getMethodName());
      }
    }
    return frames.isEmpty() ? null : frames;
  }

  static String withFrames(Throwable error) {
    StringBuilder text = new StringBuilder();
    Throwable cause = error;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.getCause()) {
      List<String> frames = framesOf(cause);
      text.append(depth == 0 ? "" : "\nCaused by ").append(describe(cause));
      text.append(frames == null ? "" : "\n  " + String.join("\n  ", frames));
    }
    return text.toString();
  }
}
