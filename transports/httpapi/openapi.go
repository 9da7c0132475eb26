package httpapi

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/hubbub-mq/hubbub/transports/rest"
)

//go:embed openapi.yaml
var openAPISource []byte

// openAPI serves the description of the API, which is the same on every hub of a version.
func openAPI(router *rest.Router, version string) http.HandlerFunc {
	document := sync.OnceValues(func() ([]byte, error) {
		var root object
		if err := yaml.Unmarshal(openAPISource, &root); err != nil {
			return nil, err
		}
		root["info"].(object)["version"] = cmp.Or(version, "dev")
		return json.Marshal(root)
	})
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := document(); err != nil {
			router.Fail(w, r, err)
		} else {
			rest.Write(w, http.StatusOK, rest.JSONType, body)
		}
	}
}
