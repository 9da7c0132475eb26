package envelope

import "time"

// A Client is an open connection to one node.
type Client struct {
	ID            uint64    `json:"id"`
	Protocol      string    `json:"protocol"`
	Name          string    `json:"name,omitempty"`
	ClientID      string    `json:"client_id,omitempty"`
	Address       string    `json:"address"`
	Since         time.Time `json:"since"`
	Subscriptions int       `json:"subscriptions"`
}

// A Session is what the hub keeps for an MQTT client.
type Session struct {
	ClientID   string    `json:"client_id"`
	Owner      string    `json:"owner,omitempty"`
	Node       string    `json:"node,omitempty"`
	Address    string    `json:"address,omitempty"`
	Connected  bool      `json:"connected"`
	Persistent bool      `json:"persistent"`
	Since      time.Time `json:"since"`
	Filters    []string  `json:"filters"`
	Owed       int       `json:"owed"`
}
