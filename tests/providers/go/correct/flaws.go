package correct

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	of "github.com/open-feature/go-sdk/openfeature"
)

// It runs before the driver's main does.
func init() { fmt.Println("the package is loaded") }

// leftover is closed when the next provider is made, which makes an earlier one's goroutine or timer panic.
var leftover chan struct{}

func (p *Provider) misbehaveWhenMade() {
	if leftover != nil {
		close(leftover)
		time.Sleep(time.Minute)
	}
	switch p.flaw {
	case "ThreadOutlivesTheShutdown":
		go func() { go poll(context.Background()) }()
	case "ConstructorRaises":
		panic("no key")
	}
}

func (p *Provider) misbehaveWhenAsked(key string, fallback any, flat of.FlattenedContext) of.FlattenedContext {
	switch p.flaw {
	case "TargetingKeyIsDropped":
		delete(flat, of.TargetingKey)
	case "DefaultIsChanged":
		if structure, ok := fallback.(map[string]any); ok && structure["title"] != nil {
			structure["key"] = key
		}
	case "ChangesANestedAttribute":
		flat["nested"].(map[string]any)["seen"] = true
	case "SharedScratchState":
		p.mu.Lock()
		p.scratch = flat
		p.mu.Unlock()
		time.Sleep(time.Millisecond)
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.scratch
	case "RemembersWithoutALock":
		p.scratch = flat
	case "RaisesInTheBackground":
		if key == "string-flag" {
			go panic("out of sight")
			select {}
		}
	case "CrashesLater", "TimerCrashesLater":
		if key == "boolean-flag" {
			next := make(chan struct{})
			leftover = next
			crash := func() { <-next; panic("too late") }
			if p.flaw == "CrashesLater" {
				go crash()
			} else {
				time.AfterFunc(0, crash)
			}
		}
	case "Chatters":
		fmt.Print(`{"id": 4, "result": null}`)
		child := exec.Command("sh", "-c", "echo from a child; cat")
		child.Stdin, child.Stdout = os.Stdin, os.Stdout
		_ = child.Run()
	case "KeepsAnIdleConnection":
		reply, err := http.Get(key)
		if err != nil {
			panic(err)
		}
		_, _ = io.Copy(io.Discard, reply.Body)
		_ = reply.Body.Close()
	}
	return flat
}

func (p *Provider) emitFromAGoroutine(event of.Event) {
	mayEnd := make(chan struct{})
	go func() {
		if strings.HasPrefix(p.flaw, "SignalsFromAnotherThread") {
			defer close(mayEnd)
		} else {
			close(mayEnd)
		}
		if p.flaw == "SignalsAfterBlocking" {
			time.Sleep(5 * time.Millisecond)
		}
		p.events <- event
	}()
	<-mayEnd
}

func (p *Provider) Track(_ context.Context, _ string, _ of.EvaluationContext, details of.TrackingEventDetails) {
	// No details are the zero value.
	hasDetails := fmt.Sprintf("%#v", details) != fmt.Sprintf("%#v", of.TrackingEventDetails{})
	switch {
	case p.flaw == "TrackNeedsAValue" && hasDetails && details.Value() == 0:
		panic("a value is required")
	case p.flaw == "TrackChangesTheDetails" && hasDetails:
		details.Add("value", details.Value())
	}
}

func (p *Provider) Hooks() []of.Hook {
	if p.flaw == "HookHasNoStage" {
		return []of.Hook{&struct{ of.UnimplementedHook }{}}
	}
	return []of.Hook{hook{flaw: p.flaw}}
}

type hook struct {
	of.UnimplementedHook
	flaw string
}

// Before adds to a context only if that has attributes, so that the provider also meets one with none.
func (h hook) Before(_ context.Context, hookContext of.HookContext, _ of.HookHints) (*of.EvaluationContext, error) {
	if len(hookContext.EvaluationContext().Attributes()) == 0 {
		return nil, nil
	}
	more := of.NewTargetlessEvaluationContext(map[string]any{"hooked": true})
	return &more, nil
}

func (h hook) Error(_ context.Context, _ of.HookContext, err error, _ of.HookHints) {
	if h.flaw == "ErrorHookRaises" {
		panic(err)
	}
}

func (h hook) Finally(_ context.Context, hookContext of.HookContext, _ of.InterfaceEvaluationDetails, _ of.HookHints) {
	if structure, ok := hookContext.DefaultValue().(map[string]any); ok && h.flaw == "HookChangesTheDefault" {
		structure["seen"] = true
	}
}
