package main

// The driver's errors, and the records of a provider's errors and panics.

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/open-feature/go-sdk/openfeature"
)

const maxFrames = 64

type setupError struct{ message, hint, detail string }

func (e setupError) Error() string { return e.message }

type providerFault string

func (f providerFault) Error() string { return string(f) }

// A panicError is a recovered panic, with the frames of the provider and its libraries, outermost first.
type panicError struct {
	text   string
	frames []frame
}

func (p *panicError) Error() string { return "panic: " + p.text }

// A frame's file is named by its package's import path, so it holds no folder of this machine.
type frame struct {
	file, function string
	line           int
}

func (f frame) String() string { return fmt.Sprintf("%s:%d in %s", f.file, f.line, f.function) }

func (f frame) isConstructor() bool { return strings.HasPrefix(strings.ToLower(f.function), "new") }

// guarded turns a panic into an error.
func guarded(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &panicError{fmt.Sprint(value), providersFrames()}
		}
	}()
	return work()
}

func providersFrames() (found []frame) {
	callers := make([]uintptr, maxFrames)
	stack := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var caller runtime.Frame
		caller, more = stack.Next()
		packagePath, function := splitSymbol(caller.Function)
		if module := moduleOf(packagePath); module != nil && module.Path != sdkModule {
			found = append(found, frame{packagePath + "/" + path.Base(caller.File), function, caller.Line})
		}
	}
	slices.Reverse(found)
	return found
}

// splitSymbol takes "example.com/a.(*B).c" apart. In a symbol, a dot in the package's last element is escaped.
func splitSymbol(symbol string) (packagePath, function string) {
	folder, rest := path.Split(symbol)
	name, function, _ := strings.Cut(rest, ".")
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	return folder + name, function
}

// describe gives an error's type and message. fmt survives an Error method that panics.
func describe(err error) string {
	if _, isPanic := err.(*panicError); isPanic {
		return err.Error()
	}
	switch kind := strings.TrimPrefix(fmt.Sprintf("%T", err), "*"); kind {
	case "errors.errorString", "errors.joinError", "fmt.wrapError", "fmt.wrapErrors":
		return fmt.Sprintf("error: %v", err)
	default:
		return fmt.Sprintf("%s: %v", kind, err)
	}
}

func framesOf(err error) (lines []string) {
	if crash, isPanic := err.(*panicError); isPanic {
		for _, frame := range crash.frames {
			lines = append(lines, frame.String())
		}
	}
	return lines
}

func withFrames(err error) string {
	return strings.Join(append([]string{describe(err)}, framesOf(err)...), "\n  ")
}

// raised gives the protocol's members for an error that escaped.
func raised(err error) object {
	members := object{"raised": describe(err)}
	if frames := framesOf(err); frames != nil {
		members["frames"] = frames
	}
	return members
}

// errorCodeOf gives an error's OpenFeature code, or else the fallback.
func errorCodeOf(err error, fallback openfeature.ErrorCode) string {
	var starting *openfeature.ProviderInitError
	var resolving openfeature.ResolutionError
	var code openfeature.ErrorCode
	if errors.As(err, &starting) && starting != nil {
		code = starting.ErrorCode
	} else if errors.As(err, &resolving) {
		code = openfeature.ProviderResolutionDetail{ResolutionError: resolving}.ResolutionDetail().ErrorCode
	}
	if code == "" {
		return string(fallback)
	}
	return string(code)
}
