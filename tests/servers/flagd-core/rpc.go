package main

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	v1 "buf.build/gen/go/open-feature/flagd/protocolbuffers/go/flagd/evaluation/v1"
	v2 "buf.build/gen/go/open-feature/flagd/protocolbuffers/go/flagd/evaluation/v2"
	syncv1 "buf.build/gen/go/open-feature/flagd/protocolbuffers/go/flagd/sync/v1"
	"connectrpc.com/connect"
	"github.com/open-feature/flagd/core/pkg/evaluator"
	"github.com/open-feature/flagd/core/pkg/model"
	"github.com/open-feature/flagd/core/pkg/notifications"
	"github.com/open-feature/flagd/core/pkg/store"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

const (
	first  = "/flagd.evaluation.v1.Service/"
	second = "/flagd.evaluation.v2.Service/"
	syncs  = "/flagd.sync.v1.FlagSyncService/"
)

type (
	fields   = map[string]any
	flagSet  = map[string]model.Flag
	question interface {
		GetFlagKey() string
		GetContext() *structpb.Struct
	}
	resolver[T any] func(context.Context, string, string, fields) (T, string, string, fields, error)
)

var codes = map[string]connect.Code{
	model.FlagNotFoundErrorCode: connect.CodeNotFound,
	model.TypeMismatchErrorCode: connect.CodeInvalidArgument,
	model.ParseErrorCode:        connect.CodeDataLoss,
}

func (s server) evaluationRoutes() http.Handler {
	routes := http.NewServeMux()
	unary[v1.ResolveBooleanRequest, v1.ResolveBooleanResponse](routes, first+"ResolveBoolean", typed(s.core.ResolveBooleanValue))
	unary[v1.ResolveStringRequest, v1.ResolveStringResponse](routes, first+"ResolveString", typed(s.core.ResolveStringValue))
	unary[v1.ResolveIntRequest, v1.ResolveIntResponse](routes, first+"ResolveInt", typed(s.core.ResolveIntValue))
	unary[v1.ResolveFloatRequest, v1.ResolveFloatResponse](routes, first+"ResolveFloat", typed(s.core.ResolveFloatValue))
	unary[v1.ResolveObjectRequest, v1.ResolveObjectResponse](routes, first+"ResolveObject", typed(s.core.ResolveObjectValue))
	unary[v1.ResolveAllRequest, v1.ResolveAllResponse](routes, first+"ResolveAll", s.resolveAll)
	stream[v1.EventStreamRequest, v1.EventStreamResponse](s, routes, first+"EventStream", event, notice)
	// The library tells the versions apart by this value.
	old := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), evaluator.ProtoVersionKey, "v1")))
	})
	both := http.NewServeMux()
	both.Handle(first, old)
	unary[v2.ResolveBooleanRequest, v2.ResolveBooleanResponse](both, second+"ResolveBoolean", typed(s.core.ResolveBooleanValue))
	unary[v2.ResolveStringRequest, v2.ResolveStringResponse](both, second+"ResolveString", typed(s.core.ResolveStringValue))
	unary[v2.ResolveIntRequest, v2.ResolveIntResponse](both, second+"ResolveInt", typed(s.core.ResolveIntValue))
	unary[v2.ResolveFloatRequest, v2.ResolveFloatResponse](both, second+"ResolveFloat", typed(s.core.ResolveFloatValue))
	unary[v2.ResolveObjectRequest, v2.ResolveObjectResponse](both, second+"ResolveObject", typed(s.core.ResolveObjectValue))
	stream[v2.EventStreamRequest, v2.EventStreamResponse](s, both, second+"EventStream", event, notice)
	return both
}

func (s server) syncRoutes() http.Handler {
	routes := http.NewServeMux()
	stream[syncv1.SyncFlagsRequest, syncv1.SyncFlagsResponse](s, routes, syncs+"SyncFlags", func(_, now flagSet) fields {
		return fields{"flagConfiguration": configuration(now), "syncContext": fields{}}
	}, nil)
	unary[syncv1.GetMetadataRequest, syncv1.GetMetadataResponse](routes, syncs+"GetMetadata",
		func(context.Context, any) (fields, error) { return fields{"metadata": fields{}}, nil })
	unary[syncv1.FetchAllFlagsRequest, syncv1.FetchAllFlagsResponse](routes, syncs+"FetchAllFlags",
		func(ctx context.Context, _ any) (fields, error) {
			flags, _, err := s.flags.GetAll(ctx, &store.Selector{})
			return fields{"flagConfiguration": configuration(byKey(flags))}, err
		})
	return routes
}

func typed[T any](resolve resolver[T]) func(context.Context, any) (fields, error) {
	return func(ctx context.Context, request any) (fields, error) {
		asked := request.(question)
		value, variant, reason, metadata, err := resolve(ctx, "", asked.GetFlagKey(), asked.GetContext().AsMap())
		if err != nil {
			if code, known := codes[err.Error()]; known {
				err = connect.NewError(code, err)
			}
			return nil, err
		}
		return answer(ctx, "value", value, variant, reason, metadata), nil
	}
}

func (s server) resolveAll(ctx context.Context, request any) (fields, error) {
	all, metadata, err := s.core.ResolveAllValues(ctx, "", request.(*v1.ResolveAllRequest).GetContext().AsMap())
	flags := fields{}
	for _, one := range all {
		flags[one.FlagKey] = answer(ctx, memberFor(one.Value), one.Value, one.Variant, one.Reason, one.Metadata)
	}
	return fields{"flags": flags, "metadata": metadata}, err
}

func memberFor(value any) string {
	switch value.(type) {
	case bool:
		return "boolValue"
	case string:
		return "stringValue"
	case float64:
		return "doubleValue"
	}
	return "objectValue"
}

func answer(ctx context.Context, member string, value any, variant, reason string, metadata fields) fields {
	if reason == model.FallbackReason {
		reason = model.DefaultReason
	}
	if variant == "" && ctx.Value(evaluator.ProtoVersionKey) == nil { // The first version sends the type's zero.
		return fields{"reason": reason, "metadata": metadata}
	}
	if structure, is := value.(fields); is && structure == nil {
		value = fields{}
	}
	return fields{member: value, "variant": variant, "reason": reason, "metadata": metadata}
}

func event(before, now flagSet) fields {
	if before == nil {
		return fields{"type": "provider_ready", "data": fields{}}
	}
	return fields{"type": "configuration_change", "data": fields{"flags": notifications.NewFromFlags(before, now)}}
}

func notice(isEnding bool) fields {
	if isEnding {
		return fields{"type": "provider_shutdown", "data": fields{}}
	}
	return fields{"type": "keep_alive"}
}

func configuration(flags flagSet) string {
	text, err := json.Marshal(fields{"flags": flags})
	check(err)
	return string(text)
}

func unary[In, Out any](routes *http.ServeMux, path string, reply func(context.Context, any) (fields, error)) {
	routes.Handle(path, connect.NewUnaryHandlerSimple(path, func(ctx context.Context, request *In) (*Out, error) {
		members, err := reply(ctx, request)
		if err != nil {
			return nil, err
		}
		return message[Out](members)
	}))
}

// stream sends a message at once, and another at each change. With notice, it also sends one when idle and at the end.
func stream[In, Out any](
	s server, routes *http.ServeMux, path string, reply func(before, now flagSet) fields, notice func(bool) fields,
) {
	routes.Handle(path, connect.NewServerStreamHandlerSimple(path,
		func(ctx context.Context, _ *In, client *connect.ServerStream[Out]) error {
			send := func(members fields) {
				next, err := message[Out](members)
				check(err)
				_ = client.Send(next)
			}
			results := make(chan store.FlagQueryResult)
			s.flags.Watch(ctx, &store.Selector{}, results)
			var before flagSet
			for {
				select {
				case result, isOpen := <-results:
					if !isOpen { // The client has left.
						return nil
					}
					now := byKey(result.Flags)
					if before == nil || len(notifications.NewFromFlags(before, now)) > 0 {
						send(reply(before, now))
					}
					before = now
				case <-time.After(20 * time.Second):
					if notice != nil {
						send(notice(false))
					}
				case <-s.ending:
					if notice != nil {
						send(notice(true))
					}
					return nil
				}
			}
		}))
}

func message[Out any](members fields) (*Out, error) {
	text, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	out := new(Out)
	return out, protojson.Unmarshal(text, any(out).(proto.Message))
}

func byKey(flags []model.Flag) flagSet {
	keyed := flagSet{}
	for _, flag := range flags {
		keyed[flag.Key] = flag
	}
	return keyed
}
