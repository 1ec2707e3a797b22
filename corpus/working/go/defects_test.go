package defects

import (
	"runtime"
	"testing"
	"time"

	"correct"

	of "github.com/open-feature/go-sdk/openfeature"
)

func started(p *provider) *provider {
	if err := p.Init(of.EvaluationContext{}); err != nil {
		panic(err)
	}
	return p
}

func count(p *provider) any { return started(p).IntEvaluation(nil, "count", 0, nil).Value }

var demonstrations = map[string]struct {
	act             func(*provider) any
	correct, faulty any
}{
	"IntegerAssertionPanics":    {count, int64(3), "panic"},
	"DecodedIntegerIsAMismatch": {count, int64(3), int64(0)},
	"FloatAssertionPanics": {func(p *provider) any {
		return started(p).FloatEvaluation(nil, "count", 0, nil).Value
	}, 3.0, "panic"},
	"UseBeforeInitPanics": {func(p *provider) any {
		return p.IntEvaluation(nil, "count", 0, nil).ResolutionDetail().ErrorCode
	}, of.ProviderNotReadyCode, "panic"},
	"TargetingKeyAloneWritesToANilMap": {func(p *provider) any {
		return started(p).IntEvaluation(nil, "count", 0, of.FlattenedContext{of.TargetingKey: "ann"}).Value
	}, int64(3), "panic"},
	"RuleOnAStructurePanics": {func(p *provider) any {
		return started(p).IntEvaluation(nil, "count", 0, of.FlattenedContext{"teams": []any{"red"}}).Value
	}, int64(4), "panic"},
	"ShutdownInAnOutageLeavesAGoroutine": {func(p *provider) any {
		time.Sleep(200 * time.Millisecond) // Lets the goroutines of earlier providers end.
		before := runtime.NumGoroutine()
		started(p)
		Stop()
		p.Shutdown()
		time.Sleep(200 * time.Millisecond)
		return runtime.NumGoroutine() - before
	}, 0, 1},
}

func outcome(defect string, act func(*provider) any) (result any) {
	flag := correct.Flag{State: "ENABLED", DefaultVariant: "few", Variants: map[string]any{"few": 3.0, "more": 4.0}}
	rule := correct.Rule{Attribute: "teams", Value: []any{"red"}, Variant: "more"}
	flags := map[string]correct.Flag{"count": flag}
	Seed(struct{ Flags map[string]correct.Flag }{flags}, map[string][]correct.Rule{"count": {rule}})
	Start()
	p, err := named(defect)
	if err != nil {
		return err
	}
	defer func() {
		if recover() != nil {
			result = "panic"
		}
		p.Provider.Shutdown()
	}()
	return act(p)
}

func TestEachDefectMisbehavesAndItsBaseDoesNot(t *testing.T) {
	for name, shown := range demonstrations {
		t.Run(name, func(t *testing.T) {
			base, defect := outcome("", shown.act), outcome(name, shown.act)
			if base != shown.correct || defect != shown.faulty || base == defect {
				t.Errorf("the base gave %v, and the defect %v", base, defect)
			}
		})
	}
}
