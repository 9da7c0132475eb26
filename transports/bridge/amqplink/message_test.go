package amqplink

import (
	"reflect"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/hubbub-mq/hubbub/hub/message"
)

func overTheWire(t *testing.T, sent *amqp.Message, filters ...string) message.Message {
	t.Helper()
	var received amqp.Message
	encoded, err := sent.MarshalBinary()
	if err == nil {
		err = received.UnmarshalBinary(encoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return fromAMQP(&received, filters)
}

func TestAMessageComesBackFromAMQPAsItWent(t *testing.T) {
	want := message.Message{
		Topic: "a/b.c", Body: []byte{0, 0xff}, ID: "7", Key: "k", ContentType: "image/png", ReplyTo: "answers", CorrelationID: []byte{0xff},
		TTL: time.Hour, Time: time.UnixMilli(1234).UTC(), Headers: []message.Header{{Name: "unit", Value: "C"}},
	}
	got := overTheWire(t, toAMQP(&want), "a/#")
	if got.Time = got.Time.UTC(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestOthersValuesBecomeBytesAndText(t *testing.T) {
	got := overTheWire(t, &amqp.Message{
		Value: map[string]any{"total": 3}, Properties: &amqp.MessageProperties{MessageID: uint64(7)},
		ApplicationProperties: map[string]any{"count": int32(2), "trace": []byte{0, 0xff}},
	}, "orders")
	headers := []message.Header{{Name: "count", Value: "2"}, {Name: "trace", Value: "00ff"}}
	if string(got.Body) != `{"total":3}` || got.ID != "7" || !reflect.DeepEqual(got.Headers, headers) {
		t.Errorf("%+v", got)
	}
}

func TestTheTopicIsTheFirstNameThatTheFiltersMatch(t *testing.T) {
	filters := []string{"stock/#", "other"}
	for _, c := range []struct{ subject, routingKey, want string }{
		{"stock/tea", "stock.coffee", "stock/tea"},
		{"Re: tea", "stock.coffee", "stock/coffee"},
		{"stock/#", "orders.new", "other"},
	} {
		if got := topicOf(c.subject, c.routingKey, filters); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
