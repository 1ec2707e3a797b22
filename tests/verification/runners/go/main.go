// Command runner runs the feature folders that it is given with godog, and prints Cucumber Messages.
//
// It has a capability gate, and steps that ask no provider anything. tests/support/runners.py says what they do.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cucumber/godog"
)

func gate(ctx context.Context, scenario *godog.Scenario) (context.Context, error) {
	for _, tag := range scenario.Tags {
		if !slices.Contains(strings.Fields(os.Getenv("DECLARED")), tag.Name) {
			return ctx, fmt.Errorf("%s is not declared: %w", tag.Name, godog.ErrSkip)
		}
	}
	return ctx, nil
}

func step(text string) error {
	switch {
	case strings.Contains(text, os.Getenv("FAILING")):
		return errors.New("it went wrong on purpose")
	case text == "it skips itself":
		return godog.ErrSkip
	case text == "it is pending":
		return godog.ErrPending
	}
	return nil
}

func main() {
	godog.Format("messages", "Cucumber Messages", newFormatter)
	os.Exit(godog.TestSuite{
		Options: &godog.Options{Format: "messages", Paths: os.Args[1:], Strict: true},
		ScenarioInitializer: func(scenario *godog.ScenarioContext) {
			scenario.Before(gate)
			// Go's expressions cannot look ahead, so this leaves out "nobody defined this" by its start.
			scenario.Step(`^((?:[^n]|no ).*)$`, step)
		},
	}.Run())
}
