package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/client"
)

// The bank keeps all its money in the hub: an account is a queue that holds one
// message, the balance. A teller takes a request and two balances, and commits
// the new balances and the reply.
const (
	bankAccounts = 8
	bankOpening  = 100
	bankTellers  = 4
	bankCrashes  = 6
	bankLease    = time.Second // short, so that some run out under a teller
)

type transfer struct{ From, To, Amount int }

func accountQueue(n int) string { return "account-" + strconv.Itoa(n) }

func balanceMessage(account, balance int) client.Message {
	return client.Message{Topic: client.QueueTopic(accountQueue(account)), Body: []byte(strconv.Itoa(balance))}
}

func TestBankKeepsItsMoneyAndAnswersEachRequestOnceThroughCrashes(t *testing.T) {
	t.Parallel()
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	h := hubbubtest.Start(t)
	c, ctx := goClient(t, h, client.Config{})
	openBank(ctx, t, c)

	var served atomic.Int64
	open, closeBank := context.WithCancel(ctx)
	tellers, open := errgroup.WithContext(open)
	defer closeBank()
	for range bankTellers {
		tellers.Go(func() error { return tell(open, c, &served) })
	}

	var requests []transfer
	for range bankCrashes {
		// Each round leaves work undone, so that the crash lands among commits.
		target := served.Load() + 10 + random.Int64N(20)
		var pending []*client.Pending
		for range 50 {
			from := random.IntN(bankAccounts)
			request := transfer{from, (from + 1 + random.IntN(bankAccounts-1)) % bankAccounts, 1 + random.IntN(bankOpening)}
			body, _ := json.Marshal(request)
			p, err := c.PublishAsync(ctx, client.Message{
				Topic: client.QueueTopic("requests"), Body: body,
				ReplyTo: client.QueueTopic("replies"), CorrelationID: []byte(strconv.Itoa(len(requests))),
			})
			if err != nil {
				t.Fatal(err)
			}
			requests, pending = append(requests, request), append(pending, p)
		}
		hubbubtest.Eventually(t, "the tellers get on", func() bool { return served.Load() >= target || open.Err() != nil })
		h.Kill()
		h.Restart()
		for _, p := range pending {
			if _, err := p.Wait(ctx); err != nil {
				t.Fatal(err)
			}
		}
		countMoney(ctx, t, c)
	}

	hubbubtest.Eventually(t, "every request is served", func() bool { return served.Load() >= int64(len(requests)) || open.Err() != nil })
	closeBank()
	if err := tellers.Wait(); err != nil {
		t.Fatal(err)
	}
	h.Kill()
	h.Restart()
	auditBank(ctx, t, c, requests)
}

func openBank(ctx context.Context, t *testing.T, c *client.Client) {
	names, opening := []string{"requests", "replies"}, c.Begin()
	for account := range bankAccounts {
		names = append(names, accountQueue(account))
		opening.Publish(balanceMessage(account, bankOpening))
	}
	for _, name := range names {
		settings := client.QueueSettings{MaxAttempts: 1000, Retry: []client.Duration{client.Duration(time.Millisecond)}}
		if _, err := c.PutQueue(ctx, name, settings); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := opening.Commit(ctx); err != nil {
		t.Fatal(err)
	}
}

// countMoney holds all the balances at once, while the tellers are at work, and checks their total.
func countMoney(ctx context.Context, t *testing.T, c *client.Client) {
	tx, total := c.Begin(), 0
	for account := range bankAccounts {
		got, err := tx.Receive(ctx, accountQueue(account), client.ReceiveOptions{Max: 2, Wait: hubbubtest.Patience, Lease: time.Hour})
		if len(got) != 1 {
			t.Fatalf("account %d has %d balances: %v", account, len(got), err)
		}
		total += numberIn(t, got[0].Body)
	}
	if err := tx.Rollback(ctx); err != nil || total != bankAccounts*bankOpening {
		t.Fatalf("the bank holds %d, %v; want %d", total, err, bankAccounts*bankOpening)
	}
}

func numberIn(t *testing.T, text []byte) int {
	n, err := strconv.Atoi(string(text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

var errNothingCame = errors.New("nothing came in time")

// tell serves requests until ctx ends, and counts the commits that the hub confirms.
func tell(ctx context.Context, c *client.Client, served *atomic.Int64) error {
	for ctx.Err() == nil {
		tx := c.Begin()
		err := serveTransfer(ctx, tx)
		switch {
		case err == nil:
			served.Add(1)
		case errors.Is(err, errNothingCame), errors.Is(err, code.LeaseLost):
			err = tx.Rollback(ctx)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

func serveTransfer(ctx context.Context, tx *client.Tx) error {
	take := func(queue string, into any) (client.Delivery, error) {
		got, err := tx.Receive(ctx, queue, client.ReceiveOptions{Wait: bankLease, Lease: bankLease})
		if len(got) == 0 {
			return client.Delivery{}, cmp.Or(err, errNothingCame)
		}
		return got[0], json.Unmarshal(got[0].Body, into)
	}
	var t transfer
	request, err := take("requests", &t)
	if err != nil {
		return err
	}
	var balances [bankAccounts]int
	for _, account := range []int{min(t.From, t.To), max(t.From, t.To)} { // in order, so that tellers do not deadlock
		if _, err := take(accountQueue(account), &balances[account]); err != nil {
			return err
		}
	}

	if balances[t.From] < t.Amount {
		t.Amount = 0
	}
	tx.Publish(balanceMessage(t.From, balances[t.From]-t.Amount))
	tx.Publish(balanceMessage(t.To, balances[t.To]+t.Amount))
	tx.Publish(request.Answer(client.Message{Body: fmt.Append(nil, t.Amount)}))
	_, err = tx.Commit(ctx)
	return err
}

// auditBank replays the replies, which say how much was moved, and compares the result with the accounts.
func auditBank(ctx context.Context, t *testing.T, c *client.Client, requests []transfer) {
	held := func(queue string) []client.Delivery {
		page, err := c.Peek(ctx, queue, "", 1000)
		if err != nil || page.More {
			t.Fatalf("peeking at %s: %v, more: %t", queue, err, page.More)
		}
		return page.Messages
	}

	var change [bankAccounts]int
	replies := make([]int, len(requests))
	for _, reply := range held("replies") {
		n, moved := numberIn(t, reply.CorrelationID), numberIn(t, reply.Body)
		replies[n]++
		change[requests[n].From] -= moved
		change[requests[n].To] += moved
		if bankOpening+change[requests[n].From] < 0 {
			t.Errorf("request %d overdrew its account", n)
		}
	}
	for n, count := range replies {
		if count != 1 {
			t.Errorf("request %d has %d replies", n, count)
		}
	}

	total := 0
	for account := range bankAccounts {
		balances := held(accountQueue(account))
		if len(balances) != 1 {
			t.Fatalf("account %d has %d balances", account, len(balances))
		}
		balance := numberIn(t, balances[0].Body)
		if total += balance; balance != bankOpening+change[account] {
			t.Errorf("account %d holds %d, and by the replies %d", account, balance, bankOpening+change[account])
		}
	}
	if left := len(held("requests")); total != bankAccounts*bankOpening || left > 0 {
		t.Errorf("the bank holds %d, and %d requests; want %d, and none", total, left, bankAccounts*bankOpening)
	}
}
