package server_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

func TestOpenAPIDescribesExactlyTheRoutesOfAllAdapters(t *testing.T) {
	config := server.DefaultConfig()
	config.Data, config.HTTP, config.MQTT, config.Logger = t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", slog.New(slog.DiscardHandler)
	s, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	response, err := http.Get(s.URL("http") + "/v1/openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var document struct{ Paths map[string]map[string]any }
	if err := json.NewDecoder(response.Body).Decode(&document); err != nil {
		t.Fatal(err)
	}

	for _, pattern := range s.Routes() {
		method, path, _ := strings.Cut(strings.Replace(pattern, "...}", "}", 1), " ")
		method = strings.ToLower(method)
		if document.Paths[path][method] == nil && strings.HasPrefix(path, "/v1/") {
			t.Errorf("add %s to transports/httpapi/openapi.yaml", pattern)
		}
		delete(document.Paths[path], method)
	}
	for path, item := range document.Paths {
		for method := range item {
			if method != "parameters" {
				t.Errorf("openapi.yaml describes %s %s, which is not a route", method, path)
			}
		}
	}
}
