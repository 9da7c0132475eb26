package load

import (
	"cmp"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"
)

// quorumQueue is RabbitMQ's fsynced queue, with publisher confirms. Its own client is fast enough for it.
var quorumQueue = protocol{prepare: declareQuorumQueue, publish: amqpProducer, subscribe: amqpWorker}

var errAMQP = errors.New("RabbitMQ refused a message or closed the channel")

func dialAMQP(t *trial) (*amqp.Channel, error) {
	l, err := t.dial(t.Native)
	if err != nil {
		return nil, err
	}
	conn, err := amqp.Open(l.socket, amqp.Config{Vhost: "/", SASL: []amqp.Authentication{&amqp.PlainAuth{Username: "guest", Password: "guest"}}})
	if err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	return channel, cmp.Or(err, l.established())
}

func declareQuorumQueue(t *trial) error {
	channel, err := dialAMQP(t)
	if err == nil {
		_, err = channel.QueueDeclare(t.name, true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	}
	return err
}

type amqpClient struct {
	channel    *amqp.Channel
	queue      string
	err        error
	confirms   chan amqp.Confirmation
	deliveries <-chan amqp.Delivery
}

func amqpProducer(t *trial, _, _ string) (publisher, error) {
	channel, err := dialAMQP(t)
	if err != nil {
		return nil, err
	}
	confirms := channel.NotifyPublish(make(chan amqp.Confirmation, batchSize))
	return &amqpClient{channel: channel, queue: t.name, confirms: confirms}, channel.Confirm(false)
}

func amqpWorker(t *trial, id string, _ ...string) (subscriber, error) {
	channel, err := dialAMQP(t)
	if err != nil {
		return nil, err
	}
	if err := channel.Qos(2*batchSize, 0, false); err != nil {
		return nil, err
	}
	deliveries, err := channel.Consume(t.name, id, false, false, false, false, nil)
	return &amqpClient{deliveries: deliveries}, err
}

func (c *amqpClient) add(body []byte) {
	c.err = cmp.Or(c.err, c.channel.Publish("", c.queue, false, false, amqp.Publishing{Body: body, DeliveryMode: amqp.Persistent}))
}

func (c *amqpClient) flush() error { return c.err }

func (c *amqpClient) confirmed() (int, error) {
	if confirm := <-c.confirms; !confirm.Ack {
		return 0, errAMQP
	}
	return 1, nil
}

func (c *amqpClient) next(see func([]byte) error) error {
	d, open := <-c.deliveries
	if !open {
		return errAMQP
	}
	if err := see(d.Body); err != nil || d.DeliveryTag%batchSize != 0 {
		return err
	}
	return d.Ack(true)
}
