// Package inmemory makes the Go SDK's own InMemoryProvider.
package inmemory

import (
	"github.com/open-feature/go-sdk/openfeature"
	"github.com/open-feature/go-sdk/openfeature/memprovider"
)

type Flags struct {
	Flags map[string]memprovider.InMemoryFlag
}

type Rule struct {
	Attribute, Variant string
	Value              any
}

type Endpoint struct {
	Flags Flags
	Rules map[string][]Rule
}

var current *memprovider.InMemoryProvider

func NewProvider(endpoint Endpoint) openfeature.FeatureProvider {
	current = memprovider.NewInMemoryProvider(withRules(endpoint.Flags, endpoint.Rules))
	return current
}

// Seed runs before each scenario and at each change, which makes @configuration-change testable.
func Seed(flags Flags, rules map[string][]Rule) {
	if current != nil {
		current.UpdateFlags(withRules(flags, rules))
	}
}

func withRules(file Flags, rules map[string][]Rule) map[string]memprovider.InMemoryFlag {
	for key, flag := range file.Flags {
		if flag.Key = key; len(rules[key]) > 0 {
			flag.ContextEvaluator = evaluator(rules[key])
		}
		file.Flags[key] = flag
	}
	return file.Flags
}

func evaluator(rules []Rule) memprovider.ContextEvaluator {
	evaluate := func(flag memprovider.InMemoryFlag, context openfeature.FlattenedContext) (any, openfeature.ProviderResolutionDetail) {
		detail := openfeature.ProviderResolutionDetail{Variant: flag.DefaultVariant, Reason: openfeature.DefaultReason}
		for _, rule := range rules {
			if context[rule.Attribute] == rule.Value {
				detail.Variant, detail.Reason = rule.Variant, openfeature.TargetingMatchReason
				break
			}
		}
		return flag.Variants[detail.Variant], detail
	}
	return &evaluate
}
