package main

// Records a provider's events as it emits them, because the SDK's handlers run out of order.

import (
	"sync"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

// relayed is the provider name in events that a relay forwards, which tells them from the SDK's own.
const relayed = "relayed by provider-tck"

var kinds = map[openfeature.EventType]string{
	openfeature.ProviderReady:        "ready",
	openfeature.ProviderStale:        "stale",
	openfeature.ProviderError:        "error",
	openfeature.ProviderConfigChange: "change",
}

type eventLog struct {
	began   time.Time
	arrival chan struct{}

	mu            sync.Mutex
	events        []any
	changeHandler func()
}

func newEventLog() *eventLog {
	return &eventLog{began: time.Now(), arrival: make(chan struct{}, 1)}
}

func (l *eventLog) onChange(handler func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changeHandler = handler
}

func (l *eventLog) add(kind, source string, details openfeature.ProviderEventDetails) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if kind == "change" && l.changeHandler != nil {
		go l.changeHandler()
	}
	l.events = append(l.events, present(object{
		"kind":         kind,
		"source":       source,
		"sequence":     len(l.events),
		"at":           time.Since(l.began).Seconds(),
		"flagsChanged": encodeUnlessEmpty(details.FlagChanges),
		"message":      details.Message,
		"errorCode":    string(details.ErrorCode),
		"metadata":     encodeUnlessEmpty(details.EventMetadata),
	}))
	signal(l.arrival)
}

func (l *eventLog) since(start int, wait time.Duration) []any {
	for timeout := time.After(wait); ; {
		l.mu.Lock()
		found := append([]any{}, l.events[min(start, len(l.events)):]...)
		l.mu.Unlock()
		if len(found) > 0 {
			return found
		}
		select {
		case <-l.arrival:
		case <-timeout:
			return found
		}
	}
}

// A relay is the one reader of a provider's event channel. It logs an event once the SDK has handled it, so that the
// client's status is never behind the log.
type relay struct {
	log     *eventLog
	toSDK   chan openfeature.Event
	started chan struct{} // The SDK has announced how initialisation ended.
	handled chan struct{}
	flushes chan chan struct{}
	stopped chan struct{}
	handler func(openfeature.EventDetails)
}

func newRelay(provider openfeature.FeatureProvider, log *eventLog) *relay {
	r := &relay{
		log:     log,
		toSDK:   make(chan openfeature.Event),
		started: make(chan struct{}, 1),
		handled: make(chan struct{}, 1),
		flushes: make(chan chan struct{}),
		stopped: make(chan struct{}),
	}
	r.handler = func(details openfeature.EventDetails) {
		if details.ProviderName == relayed {
			signal(r.handled)
		} else {
			signal(r.started)
		}
	}
	for eventType := range kinds {
		openfeature.AddHandler(eventType, &r.handler)
	}
	select {
	case <-r.started: // A new handler is told the default provider's state.
	default:
	}
	channel := func() <-chan openfeature.Event { return nil }
	if emitter, ok := provider.(openfeature.EventHandler); ok {
		channel = emitter.EventChannel
	}
	go r.run(channel)
	return r
}

// run gets the channel again for each event, as the SDK does, since a provider may replace it when it restarts.
func (r *relay) run(channel func() <-chan openfeature.Event) {
	for source := channel(); ; {
		select {
		case event, isOpen := <-source:
			if source = nil; isOpen {
				r.pass(event)
				source = channel()
			}
		case done := <-r.flushes:
			source = channel()
			for range len(source) {
				r.pass(<-source)
			}
			close(done)
		case <-r.stopped:
			return
		}
	}
}

func (r *relay) pass(event openfeature.Event) {
	kind, isKnown := kinds[event.EventType]
	if !isKnown {
		return
	}
	event.ProviderName = relayed
	r.toSDK <- event
	<-r.handled
	// Older SDKs start the handlers before they store the status, all under a lock. Removing nothing waits for that lock.
	openfeature.RemoveHandler(event.EventType, nil)
	r.log.add(kind, "provider", event.ProviderEventDetails)
}

// flush returns when all that the provider has emitted so far is in the log.
func (r *relay) flush() {
	if r != nil {
		done := make(chan struct{})
		r.flushes <- done
		<-done
	}
}

// stop waits for events on their way to the SDK, which the next provider's relay would otherwise log.
func (r *relay) stop() {
	r.stopped <- struct{}{}
	for eventType := range kinds {
		openfeature.RemoveHandler(eventType, &r.handler)
	}
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
