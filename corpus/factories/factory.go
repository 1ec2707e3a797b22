// Package factory builds a release of the Go flagd provider.
package factory

import (
	"os"

	flagd "github.com/open-feature/go-sdk-contrib/providers/flagd/pkg"
)

type Endpoint struct {
	Host  string
	Ports map[string]uint16
}

func NewProvider(endpoint Endpoint) (*flagd.Provider, error) {
	// Variables, since only the newer releases have these as options.
	os.Setenv("FLAGD_DEADLINE_MS", "2000")
	os.Setenv("FLAGD_RETRY_BACKOFF_MS", "100")
	os.Setenv("FLAGD_RETRY_BACKOFF_MAX_MS", "200")
	resolver, port := flagd.WithRPCResolver(), "flagd-rpc"
	if os.Getenv("MODE") == "in-process" {
		resolver, port = flagd.WithInProcessResolver(), "flagd-sync"
	}
	return flagd.NewProvider(resolver, flagd.WithHost(endpoint.Host), flagd.WithPort(endpoint.Ports[port]))
}
