package defects

import (
	"testing"
	"time"

	"correct"

	of "github.com/open-feature/go-sdk/openfeature"
)

// start does what the SDK does.
func start(p of.FeatureProvider) of.FeatureProvider {
	if handler, ok := p.(of.StateHandler); ok {
		if err := handler.Init(of.EvaluationContext{}); err != nil {
			panic(err)
		}
	}
	return p
}

// Each returns whether the provider behaves.
var demonstrations = map[string]func(of.FeatureProvider) bool{
	"InitHasTheWrongSignature": func(p of.FeatureProvider) bool {
		return start(p).BooleanEvaluation(nil, "on", false, of.FlattenedContext{"a": 1}).Value
	},
	"EmptyContextIsSentAsNull": func(p of.FeatureProvider) bool {
		return start(p).BooleanEvaluation(nil, "on", false, of.FlattenedContext{}).Value
	},
	"ShutdownWithoutAListenerBlocks": func(p of.FeatureProvider) bool {
		handler, done := start(p).(of.StateHandler), make(chan bool)
		handler.Shutdown()
		go func() {
			handler.Shutdown()
			close(done)
		}()
		select {
		case <-done:
			return true
		case <-time.After(2 * time.Second):
			return false
		}
	},
}

func TestEachDefectMisbehavesAndItsBaseDoesNot(t *testing.T) {
	flag := correct.Flag{State: "ENABLED", DefaultVariant: "on", Variants: map[string]any{"on": true}}
	Seed(struct{ Flags map[string]correct.Flag }{map[string]correct.Flag{"on": flag}}, nil)
	for name, behaves := range demonstrations {
		t.Run(name, func(t *testing.T) {
			base, _ := named("")
			defect, _ := named(name)
			if !behaves(base) || behaves(defect) {
				t.Error("the demonstration does not hold")
			}
		})
	}
}
