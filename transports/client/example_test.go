package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hubbub-mq/hubbub/transports/client"
)

// must stands for your own handling of errors.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func Example() {
	ctx := context.Background()
	c := must(client.New(client.Config{URL: hubURL}))
	defer c.Close()

	sub := must(c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{"site/+/alarm"}}))
	must(c.Publish(ctx, client.Message{Topic: "site/7/alarm", Body: []byte("hot")}))

	alarm := must(sub.Next(ctx))
	fmt.Printf("%s: %s\n", alarm.Topic, alarm.Body)
	// Output: site/7/alarm: hot
}

func ExampleClient_PublishAsync() {
	ctx := context.Background()
	c := must(client.New(client.Config{URL: hubURL}))
	defer c.Close()

	var sent []*client.Pending
	for i := range 5000 {
		sent = append(sent, must(c.PublishAsync(ctx, client.Message{Topic: "readings", Body: fmt.Append(nil, i)})))
	}
	for _, pending := range sent {
		must(pending.Wait(ctx))
	}
	fmt.Println(len(sent), "on disk")
	// Output: 5000 on disk
}

func ExampleSubscription_All() {
	ctx := context.Background()
	c := must(client.New(client.Config{URL: hubURL}))
	defer c.Close()

	saved := must(c.Publish(ctx, client.Message{Topic: "news", Body: []byte("read last time")})).Cursor
	must(c.Publish(ctx, client.Message{Topic: "news", Body: []byte("published since")}))

	sub := must(c.Subscribe(ctx, client.SubscribeOptions{Filters: []string{"news"}, After: saved}))
	for d, err := range sub.All(ctx) {
		if errors.Is(err, client.ErrGap) {
			fmt.Println("away too long: load the state afresh")
			continue
		}
		fmt.Printf("%s\n", must(d, err).Body)
		break // and save sub.Cursor() for next time
	}
	// Output: published since
}

func ExampleClient_Work() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	c := must(client.New(client.Config{URL: hubURL}))
	defer c.Close()
	must(c.PutQueue(ctx, "shouter", client.QueueSettings{Topics: []string{"shout"}}))

	go func() {
		defer stop()
		reply := must(c.Request(ctx, client.Message{Topic: "shout", Body: []byte("hello")}))
		fmt.Printf("%s\n", reply.Body)
	}()

	err := c.Work(ctx, "shouter", client.WorkOptions{Concurrency: 8}, func(_ context.Context, job *client.Job) error {
		if len(job.Body) == 0 {
			return client.Invalid(errors.New("nothing to shout"))
		}
		job.Reply(client.Message{Body: []byte(strings.ToUpper(string(job.Body)))})
		return nil
	})
	fmt.Println("stopped:", err)
	// Output:
	// HELLO
	// stopped: <nil>
}

func ExampleClient_Begin() {
	ctx := context.Background()
	c := must(client.New(client.Config{URL: hubURL}))
	defer c.Close()
	for _, name := range []string{"orders", "billing", "shipping"} {
		must(c.PutQueue(ctx, name, client.QueueSettings{}))
	}
	must(c.Publish(ctx, client.Message{Topic: client.QueueTopic("orders"), Body: []byte("two teas")}))

	tx := c.Begin()
	defer func() { _ = tx.Rollback(ctx) }() // does nothing once committed
	for _, order := range must(tx.Receive(ctx, "orders", client.ReceiveOptions{Max: 100, Wait: 20 * time.Second})) {
		tx.Publish(client.Message{Topic: client.QueueTopic("billing"), Body: order.Body})
		tx.Publish(client.Message{Topic: client.QueueTopic("shipping"), Body: order.Body})
	}
	committed := must(tx.Commit(ctx))
	fmt.Println(len(committed.Published), "published,", must(c.Queue(ctx, "orders")).Ready, "left")
	// Output: 2 published, 0 left
}
