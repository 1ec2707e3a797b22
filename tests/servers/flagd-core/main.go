// A stand-in for flagd, with the part of its command line that tck.backends.Flagd uses. It is not flagd.
//
// flagd's published core library watches the file, holds and evaluates the flags, works out what changed and words
// the OFREP replies. The routing and the gRPC messages around it are ours, and follow flagd 0.16.1. It listens on
// loopback only.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/open-feature/flagd/core/pkg/evaluator"
	"github.com/open-feature/flagd/core/pkg/logger"
	"github.com/open-feature/flagd/core/pkg/store"
	"github.com/open-feature/flagd/core/pkg/sync"
	"github.com/open-feature/flagd/core/pkg/sync/file"
)

type server struct {
	flags  *store.Store
	core   *evaluator.JSON
	ending <-chan struct{}
}

func main() {
	if len(os.Args) < 2 || os.Args[1] != "start" {
		fmt.Println("a stand-in for flagd, on flagd's core library", coreVersion())
		return
	}
	options := flag.NewFlagSet("start", flag.ExitOnError)
	sources := options.String("sources", "", "a JSON list of one source, whose uri is a path")
	rpcPort := options.Int("port", 0, "for evaluation")
	syncPort := options.Int("sync-port", 0, "for sync")
	ofrepPort := options.Int("ofrep-port", 0, "for OFREP")
	options.Int("management-port", 0, "ignored")
	check(options.Parse(os.Args[2:]))

	var files []struct{ URI string }
	check(json.Unmarshal([]byte(*sources), &files))
	ending, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ending, func() {
		time.Sleep(20 * time.Millisecond) // For the event streams to announce the shutdown.
		os.Exit(0)
	})

	path, quiet := files[0].URI, logger.NewLogger(nil, false)
	flags, err := store.NewStore(quiet, []string{path})
	check(err)
	s := server{flags, evaluator.NewJSON(quiet, flags), ending.Done()}
	go listen(*rpcPort, s.evaluationRoutes())
	go listen(*syncPort, s.syncRoutes())
	go listen(*ofrepPort, s.ofrepRoutes())

	source, updates := file.NewFileSync(path, file.FSNOTIFY, quiet), make(chan sync.DataSync)
	check(source.Init(context.Background()))
	go func() { check(source.Sync(context.Background(), updates)) }()
	for update := range updates {
		if err := s.core.SetState(update); err != nil {
			log.Print(err)
		}
	}
}

func listen(port int, routes http.Handler) {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	listener := http.Server{Addr: fmt.Sprint("127.0.0.1:", port), Handler: forAnyOrigin(routes), Protocols: protocols}
	check(listener.ListenAndServe())
}

// forAnyOrigin lets a page call the routes, as flagd does unless it is given --cors-origin.
func forAnyOrigin(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "*")
		if r.Method != http.MethodOptions {
			routes.ServeHTTP(w, r)
		}
	})
}

func coreVersion() string {
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "github.com/open-feature/flagd/core" {
			return module.Version
		}
	}
	return ""
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
