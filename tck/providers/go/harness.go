package main

// Holds one provider from its construction to its release.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

type harness struct {
	provider    openfeature.FeatureProvider
	domain      string
	client      *openfeature.Client
	baseContext *wireContext
	owner       owner
	log         *eventLog
	relay       *relay // Nil until the provider is registered.

	watching sync.Mutex
	watched  []any
}

func newHarness(baseContext *wireContext, domain string) *harness {
	client := openfeature.NewClient(domain)
	return &harness{domain: domain, client: client, baseContext: baseContext, owner: newOwner(), log: newEventLog()}
}

// attempt calls into the provider, and returns the protocol's record of the call.
func (h *harness) attempt(work func() (any, error)) object {
	var result any
	err := h.owner.run(func() (err error) {
		result, err = work()
		return err
	})
	return callRecord(result, err)
}

func callRecord(result any, err error) object {
	record := object{"result": result}
	if err != nil {
		record = raised(err)
		if code := errorCodeOf(err, ""); code != "" {
			record["errorCode"] = code
		}
	}
	return record
}

func (h *harness) build(endpoint json.RawMessage, unavailable bool) (any, error) {
	name := factory
	if unavailable {
		name = "Unavailable"
	}
	err := h.owner.run(func() (err error) {
		h.provider, err = makeProvider(name, endpoint)
		return err
	})
	if errors.As(err, &setupError{}) {
		return nil, err
	}
	return callRecord(h.optionalMembers(), err), nil
}

func (h *harness) optionalMembers() []string {
	members := []string{}
	switch h.provider.(type) {
	case contextAware, openfeature.StateHandler:
		members = append(members, "initialize", "shutdown")
	}
	if _, ok := h.provider.(openfeature.Tracker); ok {
		members = append(members, "track")
	}
	return members
}

// register avoids SetNamedProviderAndWait, with which older SDKs miss events during and after a failed start.
func (h *harness) register(hold time.Duration) object {
	proxy := &proxy{FeatureProvider: h.provider, harness: h, initialized: make(chan error, 1)}
	if err := h.owner.run(func() error { proxy.metadata = h.provider.Metadata(); return nil }); err != nil {
		return callRecord(nil, err)
	}
	h.relay = newRelay(h.provider, h.log)
	proxy.events = h.relay.toSDK
	defer h.relay.hold(hold)()
	openfeature.SetEvaluationContext(h.baseContext.decoded())
	if err := openfeature.SetNamedProvider(h.domain, proxy); err != nil {
		panic(err) // It refuses only nil, and a provider that another API holds.
	}
	err := <-proxy.initialized
	<-h.relay.started
	if err == nil {
		h.log.add("ready", "sdk", openfeature.ProviderEventDetails{})
	} else {
		code := openfeature.ErrorCode(errorCodeOf(err, openfeature.GeneralCode))
		h.log.add("error", "sdk", openfeature.ProviderEventDetails{Message: fmt.Sprint(err), ErrorCode: code})
	}
	return callRecord(nil, err)
}

func (h *harness) status() string {
	if h.relay == nil {
		return "not-ready"
	}
	h.relay.flush()
	return strings.ToLower(strings.ReplaceAll(string(h.client.State()), "_", "-"))
}

func (h *harness) events(start int) []any {
	h.relay.flush()
	return h.log.since(start)
}

func (h *harness) watch(q question) []any {
	h.log.onChange(func() {
		answer := h.evaluate(q)
		h.watching.Lock()
		defer h.watching.Unlock()
		h.watched = append(h.watched, answer)
	})
	h.watching.Lock()
	defer h.watching.Unlock()
	return slices.AppendSeq([]any{}, slices.Values(h.watched))
}

// contextAware is openfeature.ContextAwareStateHandler, which older SDKs lack. The SDK prefers it.
type contextAware interface {
	InitWithContext(context.Context, openfeature.EvaluationContext) error
	ShutdownWithContext(context.Context) error
}

func (h *harness) initialize() error {
	defer h.relay.duringInit()()
	switch provider := h.provider.(type) {
	case contextAware:
		return provider.InitWithContext(context.Background(), h.baseContext.decoded())
	case openfeature.StateHandler:
		return provider.Init(h.baseContext.decoded())
	}
	return nil
}

func (h *harness) shutdown() error {
	switch provider := h.provider.(type) {
	case contextAware:
		return provider.ShutdownWithContext(context.Background())
	case openfeature.StateHandler:
		provider.Shutdown()
	}
	return nil
}

// track names the arguments that the provider changed. No details are the zero value.
func (h *harness) track(r request) []string {
	evaluationContext := r.Context.decoded()
	var details openfeature.TrackingEventDetails
	if r.Details != nil {
		given, _ := r.Details.decoded().(object)
		value, _ := given["value"].(float64)
		if whole, isWhole := given["value"].(int64); isWhole {
			value = float64(whole)
		}
		details = openfeature.NewTrackingEventDetails(value)
		attributes, _ := given["attributes"].(object)
		for name, attribute := range attributes {
			details.Add(name, attribute)
		}
	}
	altered := watchArguments(func() object {
		return object{"context": evaluationContext.Attributes(), "details": details.Attributes()}
	})
	if r.Via == "client" {
		h.client.Track(context.Background(), r.Name, evaluationContext, details)
	} else if tracker, ok := h.provider.(openfeature.Tracker); ok {
		tracker.Track(context.Background(), r.Name, evaluationContext, details)
	}
	return altered()
}

func (h *harness) release() {
	if h.relay != nil {
		h.relay.stop()
		h.relay = nil
	}
}

// A proxy is registered with the SDK in the provider's place.
type proxy struct {
	openfeature.FeatureProvider
	harness     *harness
	metadata    openfeature.Metadata
	initialized chan error
	events      <-chan openfeature.Event
}

// Metadata is asked for on the SDK's goroutines, also after the provider's release.
func (p *proxy) Metadata() openfeature.Metadata { return p.metadata }

func (p *proxy) EventChannel() <-chan openfeature.Event { return p.events }

func (p *proxy) Init(openfeature.EvaluationContext) error {
	err := p.harness.owner.run(p.harness.initialize)
	p.initialized <- err
	return err
}

// Shutdown does nothing. The SDK calls it when the next provider is set, but the suite has shut this one down.
func (p *proxy) Shutdown() {}

func (p *proxy) Track(ctx context.Context, name string, evaluationContext openfeature.EvaluationContext, details openfeature.TrackingEventDetails) {
	if tracker, ok := p.FeatureProvider.(openfeature.Tracker); ok {
		tracker.Track(ctx, name, evaluationContext, details)
	}
}
