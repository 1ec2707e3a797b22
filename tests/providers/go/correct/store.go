// Package correct has a provider that does everything right, unless the file $FLAW names one thing to do wrong.
package correct

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"sync"

	of "github.com/open-feature/go-sdk/openfeature"
)

type Flag struct {
	State          string
	DefaultVariant string
	Variants       map[string]any
	Metadata       map[string]any
	rules          []Rule
}

type Rule struct {
	Attribute, Variant string
	Value              any
}

// The store is a flag service in memory, which pushes its flags and its outages to providers.
var store = struct {
	sync.Mutex
	flags       map[string]Flag
	isDown      bool
	subscribers map[*Provider]bool
}{subscribers: map[*Provider]bool{}}

func Seed(file struct{ Flags map[string]Flag }, rules map[string][]Rule) {
	for key, flag := range file.Flags {
		flag.rules = rules[key]
		file.Flags[key] = flag
	}
	publish(func() { store.flags = file.Flags })
}

func Stop() { publish(func() { store.isDown = true }) }

func Start() { publish(func() { store.isDown = false }) }

func publish(change func()) {
	store.Lock()
	defer store.Unlock()
	change()
	for provider := range store.subscribers {
		if store.isDown {
			provider.onOutage()
		} else {
			provider.onFlags(store.flags)
		}
	}
}

func NewProvider() (of.FeatureProvider, error) {
	flaw, _ := os.ReadFile(os.Getenv("FLAW"))
	switch string(flaw) {
	case "FactoryFails":
		return nil, errors.New("no key")
	case "FactoryGivesNothing":
		return nil, nil
	case "HasNoShutdown":
		go poll(context.Background())
		return struct{ of.FeatureProvider }{of.NoopProvider{}}, nil
	case "HasNoShutdownAndNeedsNone":
		return struct{ of.FeatureProvider }{of.NoopProvider{}}, nil
	case "ChildOutlivesTheShutdown":
		if err := exec.Command("sleep", "5").Start(); err != nil {
			return nil, err
		}
	}
	return newProvider(string(flaw)), nil
}
