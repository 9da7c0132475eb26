package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/access"
	"github.com/hubbub-mq/hubbub/transports/envelope"
)

// Declarations are things to create or update at each start: by name, the JSON
// that the HTTP API takes in a PUT. What they do not mention is left alone.
type Declarations map[string]json.RawMessage

// declare goes through the API's own handlers, so that its rules exist once.
func (s *Server) declare(ctx context.Context) (refused Mistakes) {
	ctx = access.Vouch(ctx, &access.Identity{Name: "configuration", Admin: true})
	for _, section := range []struct {
		kind     string
		declared Declarations
	}{{"channels", s.config.Channels}, {"queues", s.config.Queues}, {"bridges", s.config.Bridges}} {
		for _, name := range slices.Sorted(maps.Keys(section.declared)) {
			if err := s.put(ctx, "/v1/"+section.kind+"/"+url.PathEscape(name), section.declared[name]); err != nil {
				refused = append(refused, Mistake{Setting: section.kind, Name: name, Err: err})
			}
		}
	}
	return refused
}

func (s *Server) put(ctx context.Context, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	answer := httptest.NewRecorder()
	s.router.ServeHTTP(answer, request)
	if answer.Code < http.StatusMultipleChoices {
		return nil
	}
	problem := new(envelope.Problem)
	if json.Unmarshal(answer.Body.Bytes(), problem) != nil {
		return fmt.Errorf("PUT %s answered %d", path, answer.Code)
	}
	return problem
}
