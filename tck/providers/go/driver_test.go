package main

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/open-feature/go-sdk/openfeature"
)

func TestEncode(t *testing.T) {
	circular := object{}
	circular["self"] = circular
	for _, c := range []struct {
		value any
		want  string
	}{
		{uint8(7), `7`},
		{float32(10), `{"$float":"10.0"}`},
		{uint64(1 << 63), `{"$integer":"9223372036854775808"}`},
		{[]string(nil), `[]`},
		{map[string]int{"$float": 1}, `{"$object":{"$float":1}}`},
		{json.Number("1"), `{"$opaque":{"text":"1","type":"json.Number"}}`},
		{&struct{ A int }{1}, `{"$opaque":{"text":"{\"A\":1}","type":"*struct { A int }"}}`},
		{circular, `{"self":{"$opaque":{"text":"circular or nested too deeply","type":"map[string]interface {}"}}}`},
	} {
		if got := string(marshalled(encode(c.value))); got != c.want {
			t.Errorf("a %T is encoded as %s, want %s", c.value, got, c.want)
		}
	}
}

func TestReplyLineLeavesOutWhatIsTooLong(t *testing.T) {
	line := replyLine(object{"result": []any{object{"value": strings.Repeat("x", maxLineBytes)}, object{"value": "kept"}}})
	want := `{"result":[{"value":{"$opaque":{"text":"too long to record","type":"string"}}},{"value":"kept"}]}` + "\n"
	if string(line) != want {
		t.Errorf("got %.200s", line)
	}
}

func TestTamperingReachesTypedStructures(t *testing.T) {
	value := map[string][]int{"list": {7}, "empty": nil}
	tamperWith(reflect.ValueOf(value), 0)
	if want := (map[string][]int{"list": {0}, "empty": nil, tampering: nil}); !reflect.DeepEqual(value, want) {
		t.Errorf("got %v, want %v", value, want)
	}
}

type byPointer struct{ openfeature.UnimplementedHook }

func (*byPointer) Error(context.Context, openfeature.HookContext, error, openfeature.HookHints) {}

type byValue struct{ *openfeature.UnimplementedHook }

func (byValue) Error(context.Context, openfeature.HookContext, error, openfeature.HookHints) {}

func TestAStageIsDeclaredUnlessItIsUnimplementedHooks(t *testing.T) {
	for _, hook := range []openfeature.Hook{&byPointer{}, byValue{}, &byValue{}, &struct{ byPointer }{}} {
		if kind := reflect.TypeOf(hook); !declares(kind, "Error", 0) || declares(kind, "Before", 0) {
			t.Errorf("%T declares Error and not Before", hook)
		}
	}
}

func TestSplitSymbol(t *testing.T) {
	if path, function := splitSymbol("gopkg.in/yaml%2ev3.(*parser).fail"); path != "gopkg.in/yaml.v3" || function != "(*parser).fail" {
		t.Errorf("got %s and %s", path, function)
	}
}

type emitter struct {
	openfeature.NoopProvider
	events chan openfeature.Event
}

func (e emitter) EventChannel() <-chan openfeature.Event { return e.events }

// This module has the oldest SDK, which starts an event's handlers before it stores the status.
func TestTheStatusIsNeverBehindTheLog(t *testing.T) {
	provider := emitter{events: make(chan openfeature.Event, 1)}
	h := newHarness(nil, t.Name())
	h.provider = provider
	h.register(0)
	defer h.release()
	// Starting these keeps the SDK between the two for longer.
	idle := func(openfeature.EventDetails) {}
	for range 200 {
		openfeature.AddHandler(openfeature.ProviderStale, &idle)
	}
	defer openfeature.RemoveHandler(openfeature.ProviderStale, &idle)
	for round := range 1000 {
		for _, event := range []openfeature.EventType{openfeature.ProviderStale, openfeature.ProviderReady} {
			provider.events <- openfeature.Event{EventType: event}
			if got := h.status(); got != kinds[event] {
				t.Fatalf("in round %d the status is %s after %s", round, got, event)
			}
		}
	}
}
