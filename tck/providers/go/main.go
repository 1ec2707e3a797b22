// The driver for github.com/open-feature/go-sdk. It is built inside the author's module, together with a generated
// file that fills in exports.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/open-feature/go-sdk/openfeature"
)

const (
	protocolVersion  = 1
	progressInterval = 250 * time.Millisecond
	features         = `events status metadata version shutdown initialize echo baseContext direct minimal together
		tamper watch hooks track leaks batch tagged altered dateRules swap hold caFile interrupted`
)

// An object is a JSON object of the protocol.
type object = map[string]any

// A request has the members of every op.
type request struct {
	ID          int64
	Op          string
	Context     *wireContext
	Value       wireValue
	Flags       json.RawMessage
	Rules       json.RawMessage
	Endpoint    json.RawMessage
	Unavailable bool
	Requests    []question
	Request     question
	Together    bool
	Interrupted bool
	Start       int
	Hold        float64
	Name        string
	Via         string
	Details     *wireValue
}

type driver struct {
	baseContext *wireContext
	harness     *harness
	aside       *harness
	isSwapped   bool
}

func main() {
	requests, replies := takePipes()
	send := func(id int64, reply object) {
		reply["id"] = id
		if _, err := replies.Write(replyLine(reply)); err != nil {
			os.Exit(0) // Nobody is listening.
		}
	}
	var d driver
	for decoder := json.NewDecoder(bufio.NewReader(requests)); ; {
		var line json.RawMessage
		if decoder.Decode(&line) != nil {
			return
		}
		var r request
		if err := json.Unmarshal(line, &r); err != nil {
			send(r.ID, replyOf(nil, err))
			continue
		}
		lastLine := time.Now()
		send(r.ID, replyOf(d.handle(r, func() {
			if time.Since(lastLine) >= progressInterval {
				send(r.ID, object{"progress": true})
				lastLine = time.Now()
			}
		})))
	}
}

// takePipes finds the protocol's pipes. tck avoids the standard streams where it can, because the provider's packages
// are initialised before main, and may print or keep a reference to os.Stdout.
func takePipes() (io.Reader, io.Writer) {
	var in, out uintptr
	if _, err := fmt.Sscan(os.Getenv("TCK_DRIVER_PIPES"), &in, &out); err == nil {
		return os.NewFile(in, "requests"), os.NewFile(out, "replies")
	}
	replies := os.Stdout
	os.Stdout = os.Stderr
	return os.Stdin, replies
}

func replyOf(result any, err error) object {
	var setup setupError
	var fault providerFault
	switch {
	case err == nil:
		return object{"result": result}
	case errors.As(err, &fault):
		return object{"fault": fault.Error()}
	case !errors.As(err, &setup):
		setup = setupError{
			message: "provider-tck itself failed, in its Go driver. This is no fault of the provider's.",
			hint:    "Please report it, with this text.",
			detail:  err.Error(),
		}
	}
	return object{"error": present(object{"message": setup.message, "hint": setup.hint, "detail": setup.detail})}
}

// handle serves a request. The provider's panics are in the result, so a panic that gets here is the driver's.
func (d *driver) handle(r request, progress func()) (result any, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%s: panic: %v", r.Op, value)
		}
	}()
	h := d.harness
	switch r.Op {
	case "hello":
		d.baseContext = r.Context
		return greeting()
	case "echo":
		return encode(r.Value.decoded()), nil
	case "seed":
		return nil, control("Seed", r.Flags, r.Rules)
	case "stop":
		return nil, control("Stop")
	case "start":
		return nil, control("Start")
	case "build":
		d.release()
		d.harness = newHarness(d.baseContext, d.domain())
		return d.harness.build(r.Endpoint, r.Unavailable)
	case "register":
		return h.register(seconds(r.Hold)), nil
	case "evaluate":
		for i := range r.Requests {
			r.Requests[i].isCancelled = r.Interrupted
		}
		return h.evaluateAll(r.Requests, r.Together, progress)
	case "events":
		return h.events(r.Start), nil
	case "watch":
		return h.watch(r.Request), nil
	case "status":
		return h.status(), nil
	case "initialize":
		defer h.relay.hold(seconds(r.Hold))()
		return h.attempt(func() (any, error) { err := h.initialize(); return h.log.count(), err }), nil
	case "shutdown":
		return h.attempt(func() (any, error) { return nil, h.shutdown() }), nil
	case "metadata":
		return h.attempt(func() (any, error) { return h.provider.Metadata().Name, nil }), nil
	case "version":
		return packageOf(h.provider), nil
	case "hooks":
		return h.attempt(func() (any, error) { return h.runHooks(r.Request), nil }), nil
	case "track":
		return h.attempt(func() (any, error) { return h.track(r), nil }), nil
	case "leaks":
		return object{"result": h.owner.goroutines()}, nil
	case "swap":
		d.harness, d.aside, d.isSwapped = d.aside, d.harness, !d.isSwapped
		return nil, nil
	case "release":
		d.release()
		return nil, nil
	}
	panic("it has no such request")
}

func (d *driver) domain() string {
	if d.isSwapped {
		return "provider-tck-second"
	}
	return "provider-tck"
}

func (d *driver) release() {
	if d.harness != nil {
		d.harness.release()
		d.harness = nil
	}
}

func greeting() (any, error) {
	names, err := checkedExports()
	version := packageOf(openfeature.NoopProvider{})["version"]
	if version == nil {
		version = "unknown"
	}
	return object{
		"version":  protocolVersion,
		"language": "go",
		"sdk":      object{"name": sdkModule, "version": version},
		"inexpressible": object{
			"@async":      "the Go SDK has no asynchronous accessors",
			"@clean-exit": "the driver cannot tell what would keep a process from exiting",
		},
		"exports":   names,
		"features":  strings.Fields(features),
		"examines":  []string{"threads"},
		"overlooks": []string{"threads of C libraries"},
	}, err
}

func seconds(count float64) time.Duration {
	return time.Duration(min(count, 1e9) * float64(time.Second))
}
