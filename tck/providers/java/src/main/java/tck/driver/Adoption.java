package tck.driver;

import dev.openfeature.sdk.FeatureProvider;
import dev.openfeature.sdk.Structure;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URISyntaxException;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/** Calls the author's class, and finds the versions of the jars on the class path. */
final class Adoption {
  static final String FACTORY = "create";

  /**
   * How many parameters each method may take. Each is a Structure or a Map, so the author's class
   * needs nothing of ours.
   */
  private static final Map<String, List<String>> PARAMETERS =
      Map.of(
          FACTORY,
          List.of("Structure endpoint"),
          "unavailable",
          List.of("Structure endpoint"),
          "seed",
          List.of("Structure flags", "Structure rules"),
          "stop",
          List.of(),
          "start",
          List.of());

  private final Class<?> type;
  private final Map<String, Method> methods = new TreeMap<>();
  private Object instance;

  Adoption(String className) {
    try {
      type = Class.forName(className);
      for (Method method : type.getMethods()) {
        if (PARAMETERS.containsKey(method.getName()) && !method.isBridge()) {
          add(method);
        }
      }
    } catch (ClassNotFoundException error) {
      String hint =
          "Name it with its package. In a Maven project it may be under src/main or src/test.";
      throw Errors.setupError("There is no class " + className + " on the class path.", hint, null);
    } catch (ReflectiveOperationException | LinkageError error) {
      Throwable cause = error instanceof InvocationTargetException ? error.getCause() : error;
      throw Errors.setupError(className + " does not load.", null, Errors.withFrames(cause));
    }
    if (!methods.containsKey(FACTORY)) {
      throw Errors.setupError(
          className + " has no public method " + FACTORY + ".", example(FACTORY), null);
    }
  }

  private void add(Method method) throws ReflectiveOperationException {
    String name = method.getName();
    boolean fits = method.getParameterCount() <= PARAMETERS.get(name).size();
    for (Class<?> parameter : method.getParameterTypes()) {
      fits &= parameter == Structure.class || parameter == Map.class;
    }
    if (!fits || methods.put(name, method) != null) {
      String problem = fits ? "is overloaded." : "has parameters that the driver cannot fill.";
      throw Errors.setupError(type.getName() + "." + name + " " + problem, example(name), null);
    }
    method.setAccessible(true);
    if (instance == null && !Modifier.isStatic(method.getModifiers())) {
      Constructor<?> constructor = type.getDeclaredConstructor();
      constructor.setAccessible(true);
      instance = constructor.newInstance();
    }
  }

  private static String example(String name) {
    String result = PARAMETERS.get(name).size() == 1 ? "FeatureProvider " : "void ";
    return "Write: public static "
        + result
        + name
        + "("
        + String.join(", ", PARAMETERS.get(name))
        + ")";
  }

  List<String> exports() {
    List<String> names = new ArrayList<>(methods.keySet());
    names.remove(FACTORY);
    return names;
  }

  void control(String name, Object... arguments) {
    // The awkward locale is meant for the provider, which would be blamed for a wrong seed.
    Locale providers = Locale.getDefault();
    Locale.setDefault(Locale.ROOT);
    try {
      call(name, arguments);
    } catch (Throwable error) {
      throw Errors.setupError("The backend's " + name + " failed.", null, Errors.withFrames(error));
    } finally {
      Locale.setDefault(providers);
    }
  }

  /**
   * Calls the factory. An exception is a set-up error, unless a provider's constructor threw it.
   */
  FeatureProvider makeProvider(String name, Object endpoint) {
    Object made;
    try {
      made = call(name, endpoint);
    } catch (Throwable error) {
      if (!(error instanceof LinkageError) && isFromConstructor(error)) {
        throw error;
      }
      throw Errors.setupError("The provider factory failed.", null, Errors.withFrames(error));
    }
    if (!(made instanceof FeatureProvider)) {
      throw Errors.setupError(
          "The provider factory returned " + Values.typeName(made) + ", not a provider.",
          example(name),
          null);
    }
    return (FeatureProvider) made;
  }

  private Object call(String name, Object... arguments) {
    Method method = methods.get(name);
    Object[] given = new Object[method.getParameterCount()];
    for (int i = 0; i < given.length; i++) {
      boolean isMap = method.getParameterTypes()[i] == Map.class;
      given[i] =
          isMap
              ? Json.parse(Json.write(arguments[i]))
              : Values.fromPlain(arguments[i]).asStructure();
    }
    return Reflection.invoke(method, instance, given);
  }

  private static boolean isFromConstructor(Throwable error) {
    for (StackTraceElement frame : error.getStackTrace()) {
      try {
        if (frame.getMethodName().equals("<init>")
            && FeatureProvider.class.isAssignableFrom(Class.forName(frame.getClassName()))) {
          return true;
        }
      } catch (ClassNotFoundException | LinkageError unknown) {
        // Another frame may be a provider's.
      }
    }
    return false;
  }

  /** Returns the package of the class, or of its nearest superclass that is in a jar. */
  static Map<String, Object> packageOf(Class<?> start) {
    for (Class<?> type = start; type != null; type = type.getSuperclass()) {
      CodeSource source = type.getProtectionDomain().getCodeSource();
      boolean isOnlyABase =
          type != start && type.getName().equals("dev.openfeature.sdk.EventProvider");
      if (source != null && !isOnlyABase && source.getLocation().getPath().endsWith(".jar")) {
        Properties pom = pomIn(source);
        String version = pom.getProperty("version");
        if (version == null) {
          return Json.object("version", type.getPackage().getImplementationVersion());
        }
        String name = pom.getProperty("groupId") + "/" + pom.getProperty("artifactId");
        return Json.object("version", version, "purl", "pkg:maven/" + name + "@" + version);
      }
    }
    return Json.object();
  }

  /** Reads a jar's Maven properties. They are empty if several jars were merged into it. */
  private static Properties pomIn(CodeSource source) {
    try (JarFile jar = new JarFile(new File(source.getLocation().toURI()))) {
      List<JarEntry> poms = Collections.list(jar.entries());
      poms.removeIf(entry -> !entry.getName().endsWith("/pom.properties"));
      Properties properties = new Properties();
      if (poms.size() == 1) {
        properties.load(jar.getInputStream(poms.get(0)));
      }
      return properties;
    } catch (IOException | URISyntaxException unreadable) {
      return new Properties();
    }
  }
}
