package main

// Converts values to and from the protocol's JSON.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

const (
	maxDepth       = 32
	maxSafeInteger = 1<<53 - 1
	maxOpaqueText  = 1000
	maxLineBytes   = 64 << 20
	tooLong        = "too long to record"
)

// The members of an answer or an event that may hold any value.
var valueMembers = strings.Fields("value variant reason errorCode errorMessage metadata flagsChanged message")

// A wireValue is a value as it was received. Each decoding makes a new copy, which the provider may change.
type wireValue struct{ data any }

func (w *wireValue) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(&w.data)
}

func (w wireValue) decoded() any { return decode(w.data) }

type wireContext struct {
	TargetingKey string
	Attributes   map[string]wireValue
}

// decoded gives an empty context for none, and no targeting key for an empty one: the SDK cannot tell them apart.
func (w *wireContext) decoded() openfeature.EvaluationContext {
	if w == nil {
		return openfeature.EvaluationContext{}
	}
	return openfeature.NewEvaluationContext(w.TargetingKey, mapValues(w.Attributes, wireValue.decoded))
}

func decode(data any) any {
	switch data := data.(type) {
	case json.Number:
		return plainNumber(data)
	case []any:
		items := make([]any, len(data))
		for i, item := range data {
			items[i] = decode(item)
		}
		return items
	case object:
		tag := soleTag(data)
		text, _ := data[tag].(string)
		switch tag {
		case "$integer":
			return plainNumber(json.Number(text))
		case "$float":
			number, _ := strconv.ParseFloat(text, 64)
			return number
		case "$datetime":
			moment, err := time.Parse(time.RFC3339Nano, text)
			if err != nil {
				moment, _ = time.Parse(time.RFC3339Nano, text+"Z") // It has no zone.
			}
			return moment
		case "$object":
			return mapValues(data[tag].(object), decode)
		}
		return mapValues(data, decode)
	}
	return data
}

func plainNumber(number json.Number) any {
	if integer, err := number.Int64(); err == nil {
		return integer
	}
	fraction, _ := number.Float64()
	return fraction
}

// encode gives a copy. Numbers, maps and slices of any type are plain data; structs and pointers are not.
func encode(value any) any { return encodeInside(value, nil) }

func encodeInside(value any, parents []uintptr) any {
	switch value := value.(type) {
	case nil:
		return nil
	case json.Number, json.RawMessage, []byte:
		return opaque(value, fmt.Sprintf("%s", value))
	case time.Time:
		if value.Year() >= 1 && value.Year() <= 9999 {
			return object{"$datetime": value.Format("2006-01-02T15:04:05.999999Z07:00")}
		}
	}
	held := reflect.ValueOf(value)
	switch {
	case held.Kind() == reflect.Bool:
		return held.Bool()
	case held.Kind() == reflect.String:
		return held.String()
	case held.CanInt() && -maxSafeInteger <= held.Int() && held.Int() <= maxSafeInteger:
		return held.Int()
	case held.CanInt():
		return object{"$integer": strconv.FormatInt(held.Int(), 10)}
	case held.CanUint() && held.Uint() <= maxSafeInteger:
		return int64(held.Uint())
	case held.CanUint():
		return object{"$integer": strconv.FormatUint(held.Uint(), 10)}
	case held.CanFloat():
		return encodeFloat(held.Float())
	case held.Kind() != reflect.Slice && (held.Kind() != reflect.Map || held.Type().Key().Kind() != reflect.String):
		text, _ := json.Marshal(value) // fmt would print addresses, and follow a cycle for ever.
		return opaque(value, string(text))
	case len(parents) >= maxDepth || held.Len() > 0 && slices.Contains(parents, held.Pointer()):
		return opaque(value, "circular or nested too deeply")
	}
	parents = append(parents, held.Pointer())
	if held.Kind() == reflect.Slice {
		items := make([]any, held.Len())
		for i := range items {
			items[i] = encodeInside(held.Index(i).Interface(), parents)
		}
		return items
	}
	members := object{}
	for key, member := range held.Seq2() {
		members[key.String()] = encodeInside(member.Interface(), parents)
	}
	if soleTag(members) != "" {
		return object{"$object": members}
	}
	return members
}

func encodeFloat(number float64) any {
	switch {
	case math.IsNaN(number):
		return object{"$float": "NaN"}
	case math.IsInf(number, 1):
		return object{"$float": "Infinity"}
	case math.IsInf(number, -1):
		return object{"$float": "-Infinity"}
	case number == math.Trunc(number):
		return object{"$float": strconv.FormatFloat(number, 'f', 1, 64)}
	}
	return number
}

// opaque records a value that is not plain data. Long text is left out, since truncating could leave half a secret.
func opaque(value any, text string) object {
	if len(text) > maxOpaqueText {
		text = tooLong
	}
	return object{"$opaque": object{"type": fmt.Sprintf("%T", value), "text": text}}
}

func soleTag(members object) string {
	for name := range members {
		if len(members) == 1 && strings.HasPrefix(name, "$") {
			return name
		}
	}
	return ""
}

func mapValues[T any](members map[string]T, change func(T) any) object {
	changed := make(object, len(members))
	for name, member := range members {
		changed[name] = change(member)
	}
	return changed
}

// present leaves out what is absent, which Go writes as nil or "".
func present(members object) object {
	maps.DeleteFunc(members, func(_ string, member any) bool { return member == nil || member == "" })
	return members
}

func encodeUnlessEmpty(value any) any {
	if reflect.ValueOf(value).Len() == 0 {
		return nil
	}
	return encode(value)
}

// watchArguments gives a function that names the arguments that have been changed since.
func watchArguments(arguments func() object) func() []string {
	before := mapValues(arguments(), encode)
	return func() []string {
		altered, after := []string{}, mapValues(arguments(), encode)
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if !reflect.DeepEqual(before[name], after[name]) {
				altered = append(altered, name)
			}
		}
		return altered
	}
}

// replyLine encodes a reply as one line. Values that would exceed the protocol's limit are left out.
func replyLine(reply object) []byte {
	line := marshalled(reply)
	if len(line) >= maxLineBytes-1 {
		line = marshalled(shrunk(reply, maxLineBytes/2, ""))
	}
	return append(line, '\n')
}

func marshalled(data any) []byte {
	text, err := json.Marshal(data)
	if err != nil {
		panic(err) // Replies hold only what encode has made.
	}
	return text
}

func shrunk(data any, room int, name string) any {
	if len(marshalled(data)) <= max(room, maxOpaqueText) {
		return data
	}
	if slices.Contains(valueMembers, name) {
		return opaque(data, tooLong)
	}
	switch data := data.(type) {
	case []any:
		items := make([]any, len(data))
		for i, item := range data {
			items[i] = shrunk(item, room/len(data), "")
		}
		return items
	case object:
		members := object{}
		for name, member := range data {
			members[name] = shrunk(member, room/len(data), name)
		}
		return members
	case string:
		return "(" + tooLong + ")"
	}
	return data
}
