// Package flagd makes the flagd provider of go-sdk-contrib, with the resolver that $RESOLVER names.
package flagd

import (
	"os"

	flagd "github.com/open-feature/go-sdk-contrib/providers/flagd/pkg"
)

type Endpoint struct {
	Host  string
	Ports map[string]uint16
}

func NewProvider(endpoint Endpoint) (*flagd.Provider, error) {
	resolver, port := flagd.WithRPCResolver(), "flagd-rpc"
	if os.Getenv("RESOLVER") == "in-process" {
		resolver, port = flagd.WithInProcessResolver(), "flagd-sync"
	}
	return flagd.NewProvider(
		resolver,
		flagd.WithHost(endpoint.Host),
		flagd.WithPort(endpoint.Ports[port]),
		// The default of 500 ms is too little on a busy machine.
		flagd.WithDeadline(2000),
		// By default it waits for seconds before it tries again.
		flagd.WithRetryBackoffMs(50),
		flagd.WithRetryBackoffMaxMs(100),
		// With such short pauses, the default of 5 would be used up in any outage.
		flagd.WithEventStreamConnectionMaxAttempts(1000),
	)
}
