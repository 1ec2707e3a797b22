package main

// Tracks the goroutines that a provider starts.

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
)

const ownerLabel = "provider-tck"

var (
	owners int
	// A line of a goroutine's stack in a profile: its address, its function and an offset.
	stackLine = regexp.MustCompile(`(?m)^#\t0x\w+\t(\S+)\+0x`)
	// The goroutines of an idle net/http or gRPC connection are shared, or end by themselves.
	idleConnection = regexp.MustCompile(`^(net/http|golang\.org/x/net/http2|google\.golang\.org/grpc)[./]`)
	// But a server is not idle, nor is a gRPC channel that goes on dialling.
	busyConnection = regexp.MustCompile(`\(\*(Server|addrConn)\)`)
)

// An owner is a profiler label. A goroutine inherits the labels of the one that starts it.
type owner string

func newOwner() owner {
	owners++
	return owner(strconv.Itoa(owners))
}

// run calls into the provider. The goroutines that start inside, and all that they start, belong to the owner.
func (o owner) run(work func() error) (err error) {
	pprof.Do(context.Background(), pprof.Labels(ownerLabel, string(o)), func(context.Context) { err = guarded(work) })
	return err
}

// goroutines names the owner's goroutines, by the functions that they run.
func (o owner) goroutines() []string {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		panic(err)
	}
	names := []string{}
	for stack := range strings.SplitSeq(profile.String(), "\n\n") {
		lines := stackLine.FindAllStringSubmatch(stack, -1)
		if len(lines) == 0 || !strings.Contains(stack, fmt.Sprintf("%q:%q", ownerLabel, o)) {
			continue
		}
		// sync.WaitGroup.Go and the like only start the function that matters.
		entry := len(lines) - 1
		for entry > 0 && strings.HasPrefix(lines[entry][1], "sync.") {
			entry--
		}
		function := lines[entry][1]
		isIdle := idleConnection.MatchString(function) && !busyConnection.MatchString(stack)
		if !isIdle && !strings.HasPrefix(function, "main.") && !strings.HasPrefix(function, "os/signal.") {
			names = append(names, "goroutine "+path.Base(function))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
