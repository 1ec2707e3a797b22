package main

// Records a provider's events as it emits them, because the SDK's handlers run out of order.

import (
	"runtime"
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
	began time.Time

	mu            sync.Mutex
	events        []any
	changeHandler func()
}

func newEventLog() *eventLog {
	return &eventLog{began: time.Now()}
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
		"at":           time.Since(l.began).Seconds(),
		"flagsChanged": encodeUnlessEmpty(details.FlagChanges),
		"message":      details.Message,
		"errorCode":    string(details.ErrorCode),
		"metadata":     encodeUnlessEmpty(details.EventMetadata),
	}))
}

func (l *eventLog) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.events)
}

func (l *eventLog) since(start int) []any {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]any{}, l.events[min(start, len(l.events)):]...)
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
	channel func() <-chan openfeature.Event
	pauses  chan chan struct{}
	holdFor time.Duration // Not zero while the relay is paused for an initialisation.
}

func newRelay(provider openfeature.FeatureProvider, log *eventLog) *relay {
	r := &relay{
		log:     log,
		toSDK:   make(chan openfeature.Event),
		started: make(chan struct{}, 1),
		handled: make(chan struct{}, 1),
		flushes: make(chan chan struct{}),
		stopped: make(chan struct{}),
		channel: func() <-chan openfeature.Event { return nil },
		pauses:  make(chan chan struct{}),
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
	if emitter, ok := provider.(openfeature.EventHandler); ok {
		r.channel = emitter.EventChannel
	}
	go r.run()
	return r
}

// run gets the channel again for each event, as the SDK does, since a provider may replace it when it restarts.
func (r *relay) run() {
	for source := r.channel(); ; {
		select {
		case event, isOpen := <-source:
			if source = nil; isOpen {
				r.pass(event)
				source = r.channel()
			}
		case done := <-r.flushes:
			source = r.channel()
			for range len(source) {
				r.pass(<-source)
			}
			close(done)
		case resumed := <-r.pauses:
			<-resumed
			source = r.channel()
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

// hold stops reading the provider's channel until resume is called, except as duringInit does.
func (r *relay) hold(interval time.Duration) (resume func()) {
	if r == nil || interval == 0 {
		return func() {}
	}
	resumed := make(chan struct{})
	r.pauses <- resumed
	r.holdFor = interval
	return func() {
		r.holdFor = 0
		close(resumed)
	}
}

// duringInit is called before Init, and end after it. Then the log has what the provider sent before Init returned.
//
// Under a hold it takes one event in each interval, so a send on an unbuffered channel ends before Init only if Init
// waits for it. A send on a buffered channel cannot be delayed. With one processor, at least the order is repeatable:
// a goroutine that lets Init return goes on until it blocks.
func (r *relay) duringInit() (end func()) {
	if r == nil || r.holdFor == 0 {
		return r.flush
	}
	processors, ticker, ended := runtime.GOMAXPROCS(1), time.NewTicker(r.holdFor), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				r.passOne()
			case <-ended:
				return
			}
		}
	}()
	return func() {
		buffered := len(r.channel())
		ticker.Stop()
		ended <- struct{}{}
		runtime.GOMAXPROCS(processors)
		for range buffered {
			r.passOne()
		}
	}
}

func (r *relay) passOne() {
	select {
	case event := <-r.channel():
		r.pass(event)
	default:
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
