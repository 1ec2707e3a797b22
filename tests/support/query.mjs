import { readFileSync } from "node:fs";
import { Query } from "@cucumber/query";

const outcomes = process.argv.slice(2).map((path) => {
  const query = new Query();
  for (const line of readFileSync(path, "utf8").split("\n")) {
    if (line.trim()) query.update(JSON.parse(line));
  }
  const cases = query.findAllTestCaseStarted().map((started) => ({
    pickle: query.findPickleBy(started).id,
    status: query.findMostSevereTestStepResultBy(started)?.status ?? null,
  }));
  return { cases, counts: query.countMostSevereTestStepResultStatus() };
});
console.log(JSON.stringify(outcomes));
