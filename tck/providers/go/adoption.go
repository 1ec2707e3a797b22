package main

// Calls the author's functions, and finds the modules that the program was built from.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/open-feature/go-sdk/openfeature"
)

const (
	sdkModule = "github.com/open-feature/go-sdk"
	factory   = "NewProvider"
)

// exports holds the author's functions by name. Their parameters are of the author's own types, which are filled
// from JSON, so that their package imports nothing of ours.
var exports map[string]any

var (
	errorType    = reflect.TypeFor[error]()
	providerType = reflect.TypeFor[openfeature.FeatureProvider]()
)

// signatures says what each function may take, and whether it makes a provider. Any of them may also return an error.
var signatures = map[string]struct {
	parameters int
	isFactory  bool
	example    string
}{
	factory:       {1, true, "(endpoint Endpoint) (openfeature.FeatureProvider, error)"},
	"Unavailable": {1, true, "(endpoint Endpoint) (openfeature.FeatureProvider, error)"},
	"Seed":        {2, false, "(flags Flags, rules Rules) error"},
	"Stop":        {0, false, "() error"},
	"Start":       {0, false, "() error"},
}

// checkedExports gives the protocol's names for the optional functions.
func checkedExports() ([]string, error) {
	names := []string{}
	for name, function := range exports {
		wanted, actual := signatures[name], reflect.TypeOf(function)
		results := actual.NumOut()
		if results > 0 && actual.Out(results-1) == errorType {
			results--
		}
		fits := results == 0
		if wanted.isFactory {
			fits = results == 1 && actual.Out(0).Implements(providerType)
		}
		if !fits || actual.NumIn() > wanted.parameters || actual.IsVariadic() {
			return nil, setupError{
				message: fmt.Sprintf("%s is a %s, which the driver cannot call.", name, actual),
				hint:    "Write: func " + name + wanted.example,
			}
		}
		if name != factory {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return names, nil
}

// callExport passes as many of the arguments as the function takes, and gives its first result.
func callExport(name string, arguments ...json.RawMessage) (result reflect.Value, err error) {
	function := reflect.ValueOf(exports[name])
	given := make([]reflect.Value, function.Type().NumIn())
	for i := range given {
		parameter := reflect.New(function.Type().In(i))
		decoder := json.NewDecoder(bytes.NewReader(arguments[i]))
		decoder.UseNumber()
		if err := decoder.Decode(parameter.Interface()); err != nil {
			return result, fmt.Errorf("parameter %d of %s cannot hold its argument: %w", i+1, name, err)
		}
		given[i] = withPlainNumbers(parameter.Elem())
	}
	err = guarded(func() (err error) {
		for _, returned := range function.Call(given) {
			if returned.Type() == errorType {
				err, _ = returned.Interface().(error)
			} else {
				result = returned
			}
		}
		return err
	})
	return result, err
}

// withPlainNumbers makes each number in an `any` an int64 or a float64, as it was written. encoding/json would make
// them all float64, and lose the flags' types.
func withPlainNumbers(value reflect.Value) reflect.Value {
	switch value.Kind() {
	case reflect.Interface:
		if number, ok := value.Interface().(json.Number); ok {
			return reflect.ValueOf(plainNumber(number))
		}
		if !value.IsNil() {
			return withPlainNumbers(value.Elem())
		}
	case reflect.Pointer:
		if !value.IsNil() {
			value.Elem().Set(withPlainNumbers(value.Elem()))
		}
	case reflect.Map:
		for _, key := range value.MapKeys() {
			value.SetMapIndex(key, withPlainNumbers(value.MapIndex(key)))
		}
	case reflect.Slice:
		for i := range value.Len() {
			value.Index(i).Set(withPlainNumbers(value.Index(i)))
		}
	case reflect.Struct:
		settable := reflect.New(value.Type()).Elem()
		settable.Set(value)
		for _, field := range reflect.VisibleFields(value.Type()) {
			if member, err := settable.FieldByIndexErr(field.Index); err == nil && member.CanSet() {
				member.Set(withPlainNumbers(member))
			}
		}
		return settable
	}
	return value
}

func control(name string, arguments ...json.RawMessage) error {
	if _, err := callExport(name, arguments...); err != nil {
		return setupError{message: "The backend's " + name + " failed.", detail: withFrames(err)}
	}
	return nil
}

// makeProvider fails with a setupError, unless a constructor that the factory called has panicked.
func makeProvider(name string, endpoint json.RawMessage) (openfeature.FeatureProvider, error) {
	made, err := callExport(name, endpoint)
	var crash *panicError
	if errors.As(err, &crash) && len(crash.frames) > 1 && slices.ContainsFunc(crash.frames[1:], frame.isConstructor) {
		return nil, err
	}
	if err != nil {
		return nil, setupError{message: "The provider factory failed.", detail: withFrames(err)}
	}
	provider, _ := made.Interface().(openfeature.FeatureProvider)
	if held := reflect.ValueOf(provider); !held.IsValid() || held.Kind() == reflect.Pointer && held.IsNil() {
		return nil, setupError{message: "The provider factory returned nil, not a provider."}
	}
	return provider, nil
}

var modules = sync.OnceValue(func() []*debug.Module {
	if info, ok := debug.ReadBuildInfo(); ok {
		return append(info.Deps, &info.Main)
	}
	return nil
})

// moduleOf is nil for a package of the standard library, and for the driver's.
func moduleOf(packagePath string) (found *debug.Module) {
	for _, module := range modules() {
		if strings.HasPrefix(packagePath+"/", module.Path+"/") && (found == nil || len(module.Path) > len(found.Path)) {
			found = module
		}
	}
	return found
}

// packageOf gives the version and the package URL of the provider's module, or of one whose provider it embeds, or nil.
func packageOf(provider openfeature.FeatureProvider) object {
	value := reflect.ValueOf(provider)
	for range maxDepth {
		for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		if !value.IsValid() {
			break
		}
		if module := moduleOf(value.Type().PkgPath()); module != nil {
			if module.Replace != nil {
				module = module.Replace
			}
			if version, isRelease := strings.CutPrefix(module.Version, "v"); isRelease {
				return object{"version": version, "purl": "pkg:golang/" + module.Path + "@" + url.QueryEscape(module.Version)}
			}
		}
		if value.Kind() != reflect.Struct {
			break
		}
		fields := reflect.VisibleFields(value.Type())
		embedded := slices.IndexFunc(fields, func(field reflect.StructField) bool {
			return field.Anonymous && len(field.Index) == 1 && field.Type.Implements(providerType)
		})
		if embedded < 0 {
			break
		}
		value = value.FieldByIndex(fields[embedded].Index)
	}
	return nil
}
