package httpapi

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/hubbub-mq/hubbub/hub/code"
)

// topicsOf returns the topics or filters that r names: one in its path, or
// any number in its query.
func topicsOf(r *http.Request) ([]string, error) {
	var topics []string
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		if encoded, ok := strings.CutPrefix(pair, "topic="); ok {
			topics = append(topics, decodeTopic(encoded))
		}
	}
	inPath := r.PathValue("topic")
	switch {
	case inPath == "" && topics == nil:
		return nil, code.BadTopic.Errorf("name a topic at the end of the path or as ?topic=; in a URL, write # as %%23")
	case inPath == "":
		return topics, nil
	case topics != nil:
		return nil, code.BadRequest.Errorf("name the topic in the path or as ?topic=, not both")
	}
	return []string{inPath}, nil
}

// topicOf is topicsOf for a route that takes just one.
func topicOf(r *http.Request) (string, error) {
	topics, err := topicsOf(r)
	if err != nil {
		return "", err
	}
	if len(topics) > 1 {
		return "", code.BadRequest.Errorf("this route takes one topic, not %d", len(topics))
	}
	return topics[0], nil
}

// decodeTopic decodes a query's value, except that "+" alone between plain
// slashes stays the wildcard: read as a space, it would silently match nothing.
// Libraries that write a space as "+" encode slashes too.
func decodeTopic(encoded string) string {
	levels := strings.Split(encoded, "/")
	for i, level := range levels {
		if level != "+" {
			levels[i], _ = url.QueryUnescape(level) // the router has checked the query
		}
	}
	return strings.Join(levels, "/")
}
