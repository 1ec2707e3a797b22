package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/open-feature/flagd/core/pkg/service/ofrep"
)

func (s server) ofrepRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /ofrep/v1/evaluate/flags/{key}", replying(s.evaluateOne))
	routes.HandleFunc("POST /ofrep/v1/evaluate/flags", replying(s.evaluateAll))
	// flagd routes on the unescaped path, so no key can hold a slash.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if clean := path.Clean(r.URL.Path); clean != strings.TrimSuffix(r.URL.Path, "/") {
			http.Redirect(w, r, clean, http.StatusMovedPermanently)
			return
		}
		r.URL.RawPath = ""
		routes.ServeHTTP(w, r)
	})
}

func (s server) evaluateOne(r *http.Request) (int, any) {
	attributes, ok := contextOf(r)
	if !ok {
		return http.StatusBadRequest, ofrep.ContextErrorResponseFrom(r.PathValue("key"))
	}
	answer := s.core.ResolveAsAnyValue(r.Context(), "", r.PathValue("key"), attributes)
	if answer.Error != nil {
		return ofrep.EvaluationErrorResponseFrom(answer)
	}
	return http.StatusOK, ofrep.SuccessResponseFrom(answer)
}

func (s server) evaluateAll(r *http.Request) (int, any) {
	attributes, ok := contextOf(r)
	if !ok {
		return http.StatusBadRequest, ofrep.BulkEvaluationContextError()
	}
	answers, metadata, err := s.core.ResolveAllValues(r.Context(), "", attributes)
	check(err)
	return http.StatusOK, ofrep.BulkEvaluationResponseFrom(answers, metadata)
}

func contextOf(r *http.Request) (map[string]any, bool) {
	var body struct{ Context any }
	err := json.NewDecoder(r.Body).Decode(&body)
	attributes, _ := body.Context.(map[string]any) // flagd ignores a context that is no object.
	return attributes, err == nil || errors.Is(err, io.EOF)
}

func replying(answer func(*http.Request) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status, body := answer(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // The client may have left.
	}
}
