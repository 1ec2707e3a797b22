package main

// Evaluates flags on a provider, directly or through the client.

import (
	"context"
	"fmt"
	"maps"
	"reflect"

	"github.com/open-feature/go-sdk/openfeature"
)

const tampering = "changed-by-the-caller"

var flagTypes = map[string]openfeature.Type{
	"boolean": openfeature.Boolean,
	"string":  openfeature.String,
	"integer": openfeature.Int,
	"float":   openfeature.Float,
	"object":  openfeature.Object,
}

// A question is one evaluation. Every style is the same call, since the SDK has one way to ask.
type question struct {
	Flag    string
	Type    string
	Default wireValue
	Context *wireContext
	Via     string
	Tamper  bool

	isCancelled bool
}

// callContext is the context.Context of a call through the client. Go interrupts a caller by cancelling that.
func (q question) callContext() context.Context {
	if !q.isCancelled {
		return context.Background()
	}
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	return cancelled
}

func (q question) fallback() any {
	value := q.Default.decoded()
	if whole, isWhole := value.(int64); isWhole && q.Type == "float" {
		return float64(whole)
	}
	return value
}

// check rejects a default that Go cannot pass, which would otherwise look like a panic of the provider's.
func (q question) check() error {
	wanted := object{"boolean": false, "string": "", "integer": int64(0), "float": 0.0}[q.Type]
	if wanted != nil && reflect.TypeOf(wanted) != reflect.TypeOf(q.fallback()) {
		return setupError{message: fmt.Sprintf("The default for %q does not fit Go's %T.", q.Flag, wanted)}
	}
	return nil
}

// An outcome is what the client or a resolver gave.
type outcome struct {
	value any
	openfeature.ResolutionDetail
}

func (h *harness) evaluateAll(questions []question, together bool, progress func()) (any, error) {
	for _, q := range questions {
		if q.Via == "client" && h.relay == nil {
			return nil, providerFault("The client is not bound to the provider under test")
		}
		if err := q.check(); err != nil {
			return nil, err
		}
	}
	answers := make([]any, len(questions))
	if !together {
		for i, q := range questions {
			answers[i] = h.evaluate(q)
			progress()
		}
		return answers, nil
	}
	begin, answered := make(chan struct{}), make(chan struct{}, len(questions))
	for i, q := range questions {
		go func() {
			<-begin
			answers[i] = h.evaluate(q)
			answered <- struct{}{}
		}()
	}
	close(begin)
	for range questions {
		<-answered
		progress()
	}
	return answers, nil
}

// evaluate checks the caller's context for changes. The flattened context is the provider's own copy.
func (h *harness) evaluate(q question) object {
	fallback, evaluationContext := q.fallback(), q.Context.decoded()
	altered := watchArguments(func() object {
		return object{"context": evaluationContext.Attributes(), "default": fallback}
	})
	var got outcome
	if err := h.owner.run(func() error { got = h.put(q, fallback, evaluationContext); return nil }); err != nil {
		return raised(err)
	}
	answer := present(object{
		"variant":      got.Variant,
		"reason":       string(got.Reason),
		"errorCode":    string(got.ErrorCode),
		"errorMessage": got.ErrorMessage,
		"metadata":     encodeUnlessEmpty(got.FlagMetadata),
	})
	if got.value != nil {
		answer["value"] = encode(got.value)
	}
	if names := altered(); len(names) > 0 {
		answer["altered"] = names
	}
	if q.Tamper {
		tamperWith(reflect.ValueOf(got.value), 0)
	}
	return answer
}

func (h *harness) put(q question, fallback any, evaluationContext openfeature.EvaluationContext) outcome {
	client, provider := h.client, h.provider
	if q.Via == "client" {
		switch q.Type {
		case "boolean":
			return fromClient(client.BooleanValueDetails(q.callContext(), q.Flag, fallback.(bool), evaluationContext))
		case "string":
			return fromClient(client.StringValueDetails(q.callContext(), q.Flag, fallback.(string), evaluationContext))
		case "integer":
			return fromClient(client.IntValueDetails(q.callContext(), q.Flag, fallback.(int64), evaluationContext))
		case "float":
			return fromClient(client.FloatValueDetails(q.callContext(), q.Flag, fallback.(float64), evaluationContext))
		}
		return fromClient(client.ObjectValueDetails(q.callContext(), q.Flag, fallback, evaluationContext))
	}
	flat := h.contextAfterHooks(q, evaluationContext)
	switch q.Type {
	case "boolean":
		return resolve(provider.BooleanEvaluation, q.Flag, fallback.(bool), flat)
	case "string":
		return resolve(provider.StringEvaluation, q.Flag, fallback.(string), flat)
	case "integer":
		return resolve(provider.IntEvaluation, q.Flag, fallback.(int64), flat)
	case "float":
		return resolve(provider.FloatEvaluation, q.Flag, fallback.(float64), flat)
	}
	return resolve(provider.ObjectEvaluation, q.Flag, fallback, flat)
}

// fromClient finds the code in the error where the details lack it, as they do when a hook has failed.
func fromClient[T any](details openfeature.GenericEvaluationDetails[T], err error) outcome {
	if err != nil && details.ErrorCode == "" {
		details.ErrorCode = openfeature.ErrorCode(errorCodeOf(err, openfeature.GeneralCode))
		details.ErrorMessage = err.Error()
	}
	return outcome{details.Value, details.ResolutionDetail}
}

type resolver[T any] = func(context.Context, string, T, openfeature.FlattenedContext) openfeature.GenericResolutionDetail[T]

// resolve ignores a value that comes with an error, as the client and any Go programmer do.
func resolve[T any](resolver resolver[T], flag string, fallback T, flat openfeature.FlattenedContext) outcome {
	details := resolver(context.Background(), flag, fallback, flat)
	if details.Error() != nil {
		details.Value, details.Reason = fallback, openfeature.ErrorReason
	}
	return outcome{details.Value, details.ResolutionDetail()}
}

// contextAfterHooks runs the provider's Before hooks and flattens the context, as the SDK does before any resolver.
func (h *harness) contextAfterHooks(q question, given openfeature.EvaluationContext) openfeature.FlattenedContext {
	flat := openfeature.FlattenedContext{}
	merge := func(layer openfeature.EvaluationContext) {
		maps.Copy(flat, layer.Attributes())
		if key := layer.TargetingKey(); key != "" {
			flat[openfeature.TargetingKey] = key
		}
	}
	merge(given)
	_ = guarded(func() error { // The hook scenarios report errors in hooks.
		for _, hook := range h.provider.Hooks() {
			layer, err := hook.Before(context.Background(), h.hookContext(q, given), openfeature.HookHints{})
			if err == nil && layer != nil {
				merge(*layer)
			}
		}
		return nil
	})
	return flat
}

// tamperWith adds a member to each map. A slice cannot grow in place, so its first item is overwritten.
func tamperWith(value reflect.Value, depth int) {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	isMap := value.Kind() == reflect.Map && value.Type().Key().Kind() == reflect.String && !value.IsNil()
	if depth > 8 || !isMap && (value.Kind() != reflect.Slice || value.Len() == 0) {
		return
	}
	for _, child := range value.Seq2() {
		tamperWith(child, depth+1)
	}
	mark := reflect.ValueOf(tampering)
	if !mark.Type().AssignableTo(value.Type().Elem()) {
		mark = reflect.Zero(value.Type().Elem())
	}
	if isMap {
		value.SetMapIndex(reflect.ValueOf(tampering).Convert(value.Type().Key()), mark)
	} else {
		value.Index(0).Set(mark)
	}
}
