package client

import (
	"context"
	"net/http"
	"time"
)

// A Page is a part of the history or of a queue, oldest first.
type Page struct {
	Messages []Delivery `json:"messages"`
	// Next is the cursor after which to read on, if there is More.
	Next string `json:"next,omitempty"`
	More bool   `json:"more"`
	// Gap is set if the history does not reach back as far as was asked.
	Gap bool `json:"gap,omitempty"`
}

// A HistoryQuery selects from the history. Only Filters is required.
type HistoryQuery struct {
	Filters []string
	After   string    // a cursor
	Since   time.Time // in place of After
	Limit   int
}

// History reads a page of stored messages.
func (c *Client) History(ctx context.Context, q HistoryQuery) (Page, error) {
	params := query{"topic": q.Filters}.text("after", q.After).number("limit", q.Limit)
	if !q.Since.IsZero() {
		params.text("since", q.Since.Format(time.RFC3339Nano))
	}
	return ask[Page](ctx, c, http.MethodGet, "/v1/history/"+params.String(), nil)
}

// Retained returns the retained value of each topic that matches filter.
func (c *Client) Retained(ctx context.Context, filter string) ([]Delivery, error) {
	page, err := ask[Page](ctx, c, http.MethodGet, "/v1/retained/"+query{}.text("topic", filter).String(), nil)
	return page.Messages, err
}
