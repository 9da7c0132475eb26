package demo

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/hubbub-mq/hubbub/transports/client"
)

// sense is a thermometer that reports over MQTT, in waves. Disconnected from the console, it stays away.
func sense(ctx context.Context, address, place, room string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	device := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn)})
	if _, err := device.Connect(ctx, &paho.Connect{ClientID: place + "-" + room, CleanStart: true}); err != nil {
		return err
	}
	usual := map[string]float64{"freezer": -18, "hall": 21, "roof": 12}[room] + 2*rand.Float64()
	_ = every(ctx, 200*time.Millisecond, func(n int) error {
		wave := math.Sin(float64(n) / 25)
		if n > 1 && rand.Float64() > 0.6+0.3*wave {
			return nil
		}
		_, err := device.Publish(ctx, &paho.Publish{
			Topic: "site/" + place + "/" + room + "/temp", QoS: 1, Retain: true,
			Payload: fmt.Appendf(nil, `{"celsius":%.1f}`, usual+wave),
		})
		return err
	})
	return nil
}

type order struct {
	Order    int     `json:"order"`
	Customer string  `json:"customer"`
	Total    float64 `json:"total"`
	Currency string  `json:"currency"`
}

// sell places orders, a few of which cannot be billed.
func sell(ctx context.Context, c *client.Client) error {
	return every(ctx, 250*time.Millisecond, func(n int) error {
		o := order{1000 + n, fmt.Sprint("c-", rand.N(500)), float64(500+rand.N(20000)) / 100, "EUR"}
		switch n % 100 {
		case 3:
			o.Customer = "c-closed"
		case 7:
			o.Currency = "XXX"
		}
		body, err := json.Marshal(o)
		if err == nil {
			_, err = c.Publish(ctx, client.Message{Topic: "orders/placed", ID: fmt.Sprint("order-", o.Order), ContentType: "application/json", Body: body})
		}
		return err
	})
}

func bill(_ context.Context, job *client.Job) error {
	var o order
	switch err := json.Unmarshal(job.Body, &o); {
	case err != nil:
		return client.Invalid(err)
	case o.Currency != "EUR":
		return client.Invalid(fmt.Errorf("unknown currency %q", o.Currency))
	case o.Customer == "c-closed" && rand.N(10) > 0:
		return errors.New("the card was declined")
	}
	job.Publish(client.Message{Topic: "orders/paid", ContentType: job.ContentType, Body: job.Body})
	return nil
}

//go:embed page.html
var page string

// newSite serves the live page, and the webhook of a warehouse that is not well.
func newSite(hubURL string) http.Handler {
	site := http.NewServeMux()
	site.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.ReplaceAll(page, "HUB_URL", hubURL))
	})
	site.HandleFunc("POST /ship", func(w http.ResponseWriter, _ *http.Request) {
		if rand.N(5) == 0 {
			http.Error(w, "the warehouse database is locked", http.StatusInternalServerError)
		}
	})
	return site
}
