// Package ofrep makes the OFREP provider of go-sdk-contrib.
package ofrep

import (
	"time"

	"github.com/open-feature/go-sdk-contrib/providers/ofrep"
	"github.com/open-feature/go-sdk/openfeature"
)

type Endpoint struct{ URLs map[string]string }

func NewProvider(endpoint Endpoint) openfeature.FeatureProvider {
	return ofrep.NewProvider(endpoint.URLs["ofrep"], ofrep.WithTimeout(2*time.Second))
}
