// For linting and testing only: the driver is built inside the author's module, against their SDK.
// These are the oldest Go and SDK that it must compile with.
module tckdriver

go 1.24.0

require github.com/open-feature/go-sdk v1.16.0

require (
	github.com/go-logr/logr v1.4.3 // indirect
	go.uber.org/mock v0.6.0 // indirect
)
