package runner;

import io.cucumber.datatable.DataTable;
import io.cucumber.java.After;
import io.cucumber.java.Before;
import io.cucumber.java.PendingException;
import io.cucumber.java.Scenario;
import io.cucumber.java.en.Given;
import java.util.List;
import org.opentest4j.TestAbortedException;

/**
 * A capability gate, and steps that ask no provider anything. tests/support/runners.py says what
 * they do.
 */
public class Steps {
  private static final List<String> DECLARED = List.of(System.getenv("DECLARED").split(" "));

  @Before
  public void gate(Scenario scenario) {
    for (String tag : scenario.getSourceTagNames()) {
      if (!DECLARED.contains(tag)) {
        throw new TestAbortedException(tag + " is not declared");
      }
    }
  }

  @After
  public void release(Scenario scenario) {
    scenario.attach("released", "text/plain", "release");
  }

  @Given("^(?!nobody defined this)(?!.* should contain$)(.*)$")
  public void step(String text) {
    if (text.contains(System.getenv("FAILING"))) {
      throw new AssertionError("it went wrong on purpose");
    }
    if (text.equals("it skips itself")) {
      throw new TestAbortedException("not today");
    }
    if (text.equals("it is pending")) {
      throw new PendingException();
    }
  }

  @Given("^.* should contain$")
  public void stepWithTable(DataTable table) {}
}
