// A capability gate, and steps that ask no provider anything. tests/support/runners.py says what they do.
import { After, Before, defineStep } from "@cucumber/cucumber";

const declared = process.env.DECLARED.split(" ");

Before({ name: "capability gate" }, ({ pickle }) => {
  if (pickle.tags.some((tag) => !declared.includes(tag.name))) return "skipped";
});

After(function () {
  this.attach("released", "text/plain");
});

defineStep(/^(?!nobody defined this)(?!.* should contain$)(.*)$/, (text) => {
  if (text.includes(process.env.FAILING)) throw new Error("it went wrong on purpose");
  if (text === "it skips itself") return "skipped";
  if (text === "it is pending") return "pending";
});

defineStep(/^.* should contain$/, (_table) => {});
