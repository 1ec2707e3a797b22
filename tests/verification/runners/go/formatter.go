package main

import (
	"encoding/json"
	"io"
	"log"
	"runtime"
	"time"

	"github.com/cucumber/godog"
	messages "github.com/cucumber/messages/go/v21"
)

// godog has no formatter for Messages, so a tool that is built on it must bring one. This one adds
// as little as it can: documents, pickles and results are godog's, and the types are Cucumber's.
// godog tells a formatter nothing of hooks, so the gate's skip is the result of the first step.
type formatter struct {
	encoder *json.Encoder
	started string // The id of the testCaseStarted that is open.
	failed  bool
}

func newFormatter(_ string, out io.Writer) godog.Formatter {
	return &formatter{encoder: json.NewEncoder(out)}
}

func now() *messages.Timestamp {
	timestamp := messages.GoTimeToTimestamp(time.Now())
	return &timestamp
}

func testStepID(step *godog.Step) string { return "test-step-" + step.Id }

func (f *formatter) write(envelope messages.Envelope) {
	if err := f.encoder.Encode(envelope); err != nil {
		log.Fatal(err)
	}
}

func (f *formatter) TestRunStarted() {
	f.write(messages.Envelope{Meta: &messages.Meta{
		ProtocolVersion: "21.0.1",
		Implementation:  &messages.Product{Name: "godog"},
		Runtime:         &messages.Product{Name: "go", Version: runtime.Version()},
		Os:              &messages.Product{Name: runtime.GOOS},
		Cpu:             &messages.Product{Name: runtime.GOARCH},
	}})
	f.write(messages.Envelope{TestRunStarted: &messages.TestRunStarted{Timestamp: now()}})
}

func (f *formatter) Feature(document *messages.GherkinDocument, uri string, content []byte) {
	f.write(messages.Envelope{Source: &messages.Source{
		Uri: uri, Data: string(content), MediaType: messages.SourceMediaType_TEXT_X_CUCUMBER_GHERKIN_PLAIN,
	}})
	f.write(messages.Envelope{GherkinDocument: document})
}

func (f *formatter) Pickle(pickle *godog.Scenario) {
	f.finishCase()
	testCase := &messages.TestCase{Id: messages.UUID{}.NewId(), PickleId: pickle.Id}
	for _, step := range pickle.Steps {
		testCase.TestSteps = append(testCase.TestSteps, &messages.TestStep{Id: testStepID(step), PickleStepId: step.Id})
	}
	f.started = messages.UUID{}.NewId()
	f.write(messages.Envelope{Pickle: pickle})
	f.write(messages.Envelope{TestCase: testCase})
	f.write(messages.Envelope{TestCaseStarted: &messages.TestCaseStarted{
		Id: f.started, TestCaseId: testCase.Id, Timestamp: now(),
	}})
}

func (f *formatter) Defined(_ *godog.Scenario, step *godog.Step, _ *godog.StepDefinition) {
	f.write(messages.Envelope{TestStepStarted: &messages.TestStepStarted{
		TestCaseStartedId: f.started, TestStepId: testStepID(step), Timestamp: now(),
	}})
}

func (f *formatter) Passed(_ *godog.Scenario, step *godog.Step, _ *godog.StepDefinition) {
	f.finishStep(step, messages.TestStepResultStatus_PASSED, "")
}

func (f *formatter) Skipped(_ *godog.Scenario, step *godog.Step, _ *godog.StepDefinition) {
	f.finishStep(step, messages.TestStepResultStatus_SKIPPED, "")
}

func (f *formatter) Pending(_ *godog.Scenario, step *godog.Step, _ *godog.StepDefinition) {
	f.finishStep(step, messages.TestStepResultStatus_PENDING, "")
}

func (f *formatter) Undefined(_ *godog.Scenario, step *godog.Step, _ *godog.StepDefinition) {
	f.finishStep(step, messages.TestStepResultStatus_UNDEFINED, "")
}

func (f *formatter) Ambiguous(_ *godog.Scenario, step *godog.Step, _ *godog.StepDefinition, err error) {
	f.finishStep(step, messages.TestStepResultStatus_AMBIGUOUS, err.Error())
}

func (f *formatter) Failed(_ *godog.Scenario, step *godog.Step, _ *godog.StepDefinition, err error) {
	f.finishStep(step, messages.TestStepResultStatus_FAILED, err.Error())
}

func (f *formatter) Summary() {
	f.finishCase()
	f.write(messages.Envelope{TestRunFinished: &messages.TestRunFinished{Success: !f.failed, Timestamp: now()}})
}

func (f *formatter) finishStep(step *godog.Step, status messages.TestStepResultStatus, message string) {
	if status != messages.TestStepResultStatus_PASSED && status != messages.TestStepResultStatus_SKIPPED {
		f.failed = true
	}
	f.write(messages.Envelope{TestStepFinished: &messages.TestStepFinished{
		TestCaseStartedId: f.started,
		TestStepId:        testStepID(step),
		TestStepResult:    &messages.TestStepResult{Status: status, Message: message, Duration: &messages.Duration{}},
		Timestamp:         now(),
	}})
}

func (f *formatter) finishCase() {
	if f.started != "" {
		f.write(messages.Envelope{TestCaseFinished: &messages.TestCaseFinished{
			TestCaseStartedId: f.started, Timestamp: now(),
		}})
	}
}
