package correct

import (
	"context"
	"maps"
	"math"
	"reflect"
	"strings"
	"sync"
	"time"

	of "github.com/open-feature/go-sdk/openfeature"
)

const unreachable = "the flag store cannot be reached"

// A Provider keeps a copy of the store's flags, and serves it through an outage.
type Provider struct {
	flaw   string
	events chan of.Event

	mu          sync.Mutex
	flags       map[string]Flag
	isConnected bool
	wasShutDown bool
	isStarting  bool
	stopPolling context.CancelFunc
	scratch     of.FlattenedContext
}

func newProvider(flaw string) *Provider {
	p := &Provider{flaw: flaw, events: make(chan of.Event, 16), stopPolling: func() {}}
	if strings.HasSuffix(flaw, "Unbuffered") {
		p.events = make(chan of.Event)
	}
	p.misbehaveWhenMade()
	return p
}

func (p *Provider) Metadata() of.Metadata {
	if p.flaw == "BlankName" {
		return of.Metadata{Name: " "}
	}
	return of.Metadata{Name: "correct"}
}

func (p *Provider) EventChannel() <-chan of.Event { return p.events }

func (p *Provider) emit(kind of.EventType, details of.ProviderEventDetails) {
	switch {
	case p.flaw == "SignalsNothingWhileStarting" && p.isStarting:
		return
	case strings.HasPrefix(p.flaw, "Signals") && p.isStarting:
		p.emitFromAGoroutine(of.Event{EventType: kind, ProviderEventDetails: details})
		return
	case p.flaw == "ChangeNamesNoFlag":
		details.FlagChanges = nil
	case p.flaw == "OutageIsAnError" && kind == of.ProviderStale:
		kind = of.ProviderError
	}
	p.events <- of.Event{EventType: kind, ProviderEventDetails: details}
}

func (p *Provider) Init(of.EvaluationContext) error {
	store.Lock()
	defer store.Unlock()
	if p.flaw == "NoSecondLife" && p.wasShutDown {
		return &of.ProviderInitError{ErrorCode: of.GeneralCode, Message: "the channel is closed"}
	}
	if p.flaw == "ChangePrecedesReady" {
		p.emit(of.ProviderConfigChange, of.ProviderEventDetails{FlagChanges: differences(nil, store.flags)})
	}
	p.isStarting = true
	defer func() { p.isStarting = false }()
	polling, stop := context.WithCancel(context.Background())
	p.stopPolling()
	p.stopPolling = stop
	go poll(polling)

	store.subscribers[p] = true // Also when the store is down, so that a failed start recovers.
	if !store.isDown {
		p.onFlags(store.flags)
		return nil
	}
	if p.flaw == "FailedStartIsHidden" {
		p.emit(of.ProviderReady, of.ProviderEventDetails{})
		return nil
	}
	p.emit(of.ProviderError, of.ProviderEventDetails{Message: unreachable, ErrorCode: of.GeneralCode})
	return &of.ProviderInitError{ErrorCode: of.GeneralCode, Message: unreachable}
}

func poll(ctx context.Context) { <-ctx.Done() }

func (p *Provider) Shutdown() {
	store.Lock()
	defer store.Unlock()
	delete(store.subscribers, p)
	p.stopPolling()
	p.isConnected, p.wasShutDown = false, true
	if p.swapFlags(nil) == nil && p.flaw == "ShutdownNeedsAConnection" {
		panic("close of a nil channel")
	}
}

func (p *Provider) swapFlags(flags map[string]Flag) (before map[string]Flag) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, p.flags = p.flags, flags
	return before
}

func (p *Provider) onFlags(flags map[string]Flag) {
	if p.flaw == "ChangeIsAnnouncedBeforeItIsServed" && p.isConnected {
		p.emit(of.ProviderConfigChange, of.ProviderEventDetails{FlagChanges: differences(p.flags, flags)})
		time.Sleep(200 * time.Millisecond)
		p.swapFlags(flags)
	}
	before := p.swapFlags(flags)
	if !p.isConnected {
		p.isConnected = true
		p.emit(of.ProviderReady, of.ProviderEventDetails{})
	}
	if changed := differences(before, flags); before != nil && changed != nil {
		p.emit(of.ProviderConfigChange, of.ProviderEventDetails{FlagChanges: changed})
	}
}

func differences(before, after map[string]Flag) (keys []string) {
	both := map[string]Flag{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	for key := range both {
		if !reflect.DeepEqual(before[key], after[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (p *Provider) onOutage() {
	if p.isConnected {
		p.isConnected = false
		p.emit(of.ProviderStale, of.ProviderEventDetails{Message: unreachable})
	}
}

func resolve[T any](p *Provider, key string, fallback T, flat of.FlattenedContext) (details of.GenericResolutionDetail[T]) {
	flat = p.misbehaveWhenAsked(key, fallback, flat)
	p.mu.Lock()
	flag, isFound := p.flags[key]
	isReady := p.flags != nil
	p.mu.Unlock()
	details.Value, details.Reason = fallback, of.ErrorReason
	switch {
	case !isReady:
		details.ResolutionError = of.NewProviderNotReadyResolutionError("the provider is not initialised")
		return details
	case !isFound && p.flaw == "MissingFlagRaisesKeyError":
		panic(key)
	case !isFound:
		details.ResolutionError = of.NewFlagNotFoundResolutionError("there is no such flag")
		return details
	}
	variant, reason := flag.choose(flat)
	if variant != "" {
		value, fits := convert[T](p, flag.Variants[variant])
		if !fits {
			details.ResolutionError = of.NewTypeMismatchResolutionError("the flag has another type")
			return details
		}
		details.Value = value
	}
	details.Variant, details.Reason = variant, reason
	if p.flaw != "MetadataIsDropped" {
		details.FlagMetadata = maps.Clone(flag.Metadata)
	}
	return details
}

func (f Flag) choose(flat of.FlattenedContext) (string, of.Reason) {
	if f.State == "DISABLED" {
		return "", of.DisabledReason
	}
	for _, rule := range f.rules {
		if given, ok := flat[rule.Attribute]; ok && reflect.DeepEqual(asFloat(given), asFloat(rule.Value)) {
			return rule.Variant, of.TargetingMatchReason
		}
	}
	if len(f.rules) > 0 || f.DefaultVariant == "" {
		return f.DefaultVariant, of.DefaultReason
	}
	return f.DefaultVariant, of.StaticReason
}

func asFloat(value any) any {
	if whole, ok := value.(int64); ok {
		return float64(whole)
	}
	return value
}

// convert changes integers and floats only without loss, and nothing else at all.
func convert[T any](p *Provider, value any) (converted T, fits bool) {
	switch any(converted).(type) {
	case float64:
		value = asFloat(value)
	case int64:
		if number, ok := value.(float64); ok && (number == math.Trunc(number) || p.flaw == "FractionIsDropped") {
			value = int64(number)
		}
	case nil:
		if kind := reflect.ValueOf(value).Kind(); kind != reflect.Map && kind != reflect.Slice {
			return converted, false
		}
		if p.flaw != "CacheHitIsShared" {
			value = clone(value)
		}
	}
	converted, fits = value.(T)
	return converted, fits
}

func clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		members := map[string]any{}
		for name, member := range value {
			members[name] = clone(member)
		}
		return members
	case []any:
		items := []any{}
		for _, item := range value {
			items = append(items, clone(item))
		}
		return items
	}
	return value
}

func (p *Provider) BooleanEvaluation(_ context.Context, key string, fallback bool, flat of.FlattenedContext) of.BoolResolutionDetail {
	return resolve(p, key, fallback, flat)
}

func (p *Provider) StringEvaluation(_ context.Context, key, fallback string, flat of.FlattenedContext) of.StringResolutionDetail {
	return resolve(p, key, fallback, flat)
}

func (p *Provider) IntEvaluation(_ context.Context, key string, fallback int64, flat of.FlattenedContext) of.IntResolutionDetail {
	return resolve(p, key, fallback, flat)
}

func (p *Provider) FloatEvaluation(_ context.Context, key string, fallback float64, flat of.FlattenedContext) of.FloatResolutionDetail {
	return resolve(p, key, fallback, flat)
}

func (p *Provider) ObjectEvaluation(_ context.Context, key string, fallback any, flat of.FlattenedContext) of.InterfaceResolutionDetail {
	if p.flaw == "Echoes" {
		return of.InterfaceResolutionDetail{Value: map[string]any(flat)}
	}
	return resolve(p, key, fallback, flat)
}
