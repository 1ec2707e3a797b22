// Package defects has the re-enactments that depend on Go. $DEFECT names one, and any other name is correct.
package defects

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"sync/atomic"

	"correct"

	of "github.com/open-feature/go-sdk/openfeature"
)

func Seed(file struct{ Flags map[string]correct.Flag }, rules map[string][]correct.Rule) {
	correct.Seed(file, rules)
}

func Stop() { correct.Stop() }

func Start() { correct.Start() }

func NewProvider() (of.FeatureProvider, error) { return named(os.Getenv("DEFECT")) }

func named(defect string) (of.FeatureProvider, error) {
	made, err := correct.NewProvider()
	if err != nil {
		return nil, err
	}
	base := made.(*correct.Provider)
	switch defect {
	case "InitHasTheWrongSignature":
		return wrongInit{base}, nil
	case "ShutdownWithoutAListenerBlocks":
		return &signalledShutdown{Provider: base, stop: make(chan struct{})}, nil
	case "EmptyContextIsSentAsNull":
		return nullContext{base}, nil
	}
	return base, nil
}

type wrongInit struct{ *correct.Provider }

// Init returns no error, so the type is no StateHandler.
func (p wrongInit) Init(evaluation of.EvaluationContext) { _ = p.Provider.Init(evaluation) }

type signalledShutdown struct {
	*correct.Provider
	stop        chan struct{}
	isListening atomic.Bool
}

func (p *signalledShutdown) Init(evaluation of.EvaluationContext) error {
	if !p.isListening.Swap(true) {
		go func() { <-p.stop }()
	}
	return p.Provider.Init(evaluation)
}

func (p *signalledShutdown) Shutdown() {
	p.Provider.Shutdown()
	p.isListening.Store(false)
	p.stop <- struct{}{}
}

type nullContext struct{ *correct.Provider }

func send[T any](flat of.FlattenedContext, fallback T, answer of.GenericResolutionDetail[T]) of.GenericResolutionDetail[T] {
	var attributes map[string]any
	if len(flat) > 0 {
		attributes = maps.Clone(flat)
	}
	if body, _ := json.Marshal(attributes); string(body) == "null" {
		answer = of.GenericResolutionDetail[T]{Value: fallback}
		answer.Reason = of.ErrorReason
		answer.ResolutionError = of.NewGeneralResolutionError("the backend refused the request")
	}
	return answer
}

func (p nullContext) BooleanEvaluation(ctx context.Context, key string, fallback bool, flat of.FlattenedContext) of.BoolResolutionDetail {
	return send(flat, fallback, p.Provider.BooleanEvaluation(ctx, key, fallback, flat))
}

func (p nullContext) StringEvaluation(ctx context.Context, key, fallback string, flat of.FlattenedContext) of.StringResolutionDetail {
	return send(flat, fallback, p.Provider.StringEvaluation(ctx, key, fallback, flat))
}

func (p nullContext) IntEvaluation(ctx context.Context, key string, fallback int64, flat of.FlattenedContext) of.IntResolutionDetail {
	return send(flat, fallback, p.Provider.IntEvaluation(ctx, key, fallback, flat))
}

func (p nullContext) FloatEvaluation(ctx context.Context, key string, fallback float64, flat of.FlattenedContext) of.FloatResolutionDetail {
	return send(flat, fallback, p.Provider.FloatEvaluation(ctx, key, fallback, flat))
}

func (p nullContext) ObjectEvaluation(ctx context.Context, key string, fallback any, flat of.FlattenedContext) of.InterfaceResolutionDetail {
	return send(flat, fallback, p.Provider.ObjectEvaluation(ctx, key, fallback, flat))
}

// Hooks leaves out the correct provider's, which could add to the context so that it is never empty.
func (p nullContext) Hooks() []of.Hook { return append([]of.Hook{}, of.UnimplementedHook{}) }
