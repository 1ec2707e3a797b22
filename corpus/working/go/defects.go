// Package defects has the re-enactments that depend on Go. $DEFECT names one, and any other name is correct.
package defects

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"sync/atomic"

	"correct"

	of "github.com/open-feature/go-sdk/openfeature"
)

var (
	seededRules atomic.Pointer[map[string][]correct.Rule]
	isDown      atomic.Bool
)

func Seed(file struct{ Flags map[string]correct.Flag }, rules map[string][]correct.Rule) {
	seededRules.Store(&rules)
	correct.Seed(file, rules)
}

func Stop() {
	isDown.Store(true)
	correct.Stop()
}

func Start() {
	isDown.Store(false)
	correct.Start()
}

func NewProvider() (of.FeatureProvider, error) { return named(os.Getenv("DEFECT")) }

func named(defect string) (*provider, error) {
	base, err := correct.NewProvider()
	if err != nil {
		return nil, err
	}
	return &provider{Provider: base.(*correct.Provider), defect: defect}, nil
}

type provider struct {
	*correct.Provider
	defect string
	client atomic.Pointer[struct{ isOpen bool }]
}

func (p *provider) Init(evaluation of.EvaluationContext) error {
	p.client.Store(&struct{ isOpen bool }{true})
	return p.Provider.Init(evaluation)
}

func (p *provider) Shutdown() {
	p.useClient()
	if p.defect == "ShutdownInAnOutageLeavesAGoroutine" && isDown.Load() && p.client.Load() != nil {
		go reportGivingUp(make(chan of.Event))
	}
	p.Provider.Shutdown()
}

// Nobody reads the channel after the shutdown.
func reportGivingUp(events chan of.Event) { events <- of.Event{EventType: of.ProviderError} }

func (p *provider) useClient() {
	if p.defect == "UseBeforeInitPanics" && !p.client.Load().isOpen {
		panic("the client is closed")
	}
}

func (p *provider) prepare(key string, flat of.FlattenedContext) {
	p.useClient()
	switch p.defect {
	case "TargetingKeyAloneWritesToANilMap":
		var attributes map[string]any
		if len(flat) > 1 {
			attributes = map[string]any{}
		}
		if who, ok := flat[of.TargetingKey]; ok {
			attributes[of.TargetingKey] = who
		}
	case "RuleOnAStructurePanics":
		for _, rule := range (*seededRules.Load())[key] {
			if flat[rule.Attribute] == rule.Value {
				return
			}
		}
	}
}

func (p *provider) BooleanEvaluation(ctx context.Context, key string, fallback bool, flat of.FlattenedContext) of.BoolResolutionDetail {
	p.prepare(key, flat)
	return p.Provider.BooleanEvaluation(ctx, key, fallback, flat)
}

func (p *provider) StringEvaluation(ctx context.Context, key, fallback string, flat of.FlattenedContext) of.StringResolutionDetail {
	p.prepare(key, flat)
	return p.Provider.StringEvaluation(ctx, key, fallback, flat)
}

func (p *provider) ObjectEvaluation(ctx context.Context, key string, fallback any, flat of.FlattenedContext) of.InterfaceResolutionDetail {
	p.prepare(key, flat)
	return p.Provider.ObjectEvaluation(ctx, key, fallback, flat)
}

func (p *provider) IntEvaluation(ctx context.Context, key string, fallback int64, flat of.FlattenedContext) of.IntResolutionDetail {
	p.prepare(key, flat)
	details := p.Provider.IntEvaluation(ctx, key, fallback, flat)
	switch {
	case details.Variant == "":
	case p.defect == "IntegerAssertionPanics":
		details.Value = asPayload(details.Value).(int64)
	case p.defect == "DecodedIntegerIsAMismatch":
		var decoded any
		err := json.Unmarshal(fmt.Append(nil, details.Value), &decoded)
		if _, isInteger := decoded.(int64); err != nil || !isInteger {
			details = of.IntResolutionDetail{Value: fallback}
			details.Reason = of.ErrorReason
			details.ResolutionError = of.NewTypeMismatchResolutionError("the value is not an integer")
		}
	}
	return details
}

func (p *provider) FloatEvaluation(ctx context.Context, key string, fallback float64, flat of.FlattenedContext) of.FloatResolutionDetail {
	p.prepare(key, flat)
	details := p.Provider.FloatEvaluation(ctx, key, fallback, flat)
	if p.defect == "FloatAssertionPanics" && details.Variant != "" {
		details.Value = asPayload(details.Value).(float64)
	}
	return details
}

// The original's backend sends every value as text.
func asPayload(value any) any { return fmt.Sprint(value) }
