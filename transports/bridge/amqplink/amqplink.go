// Package amqplink bridges to an AMQP 1.0 broker, with unsettled transfers each way.
package amqplink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/Azure/go-amqp"

	"github.com/hubbub-mq/hubbub/hub/message"
	"github.com/hubbub-mq/hubbub/transports/bridge/link"
)

const (
	// topicPlaceholder in a target stands for each message's topic, as a routing key.
	topicPlaceholder = "{topic}"
	// defaultTarget is RabbitMQ's topic exchange.
	defaultTarget = "/exchanges/amq.topic/" + topicPlaceholder
)

// Run runs one link to a broker, and returns why it ended.
func Run(ctx context.Context, b *link.Bridge) error { return link.Forward(ctx, b, dial) }

type broker struct {
	conn   *amqp.Conn
	sender *amqp.Sender
	target string // if each message has its own
}

func dial(l *link.Life, b *link.Bridge, arrive func(link.Arrival)) (link.Broker, error) {
	socket, err := b.Dial(l)
	if err != nil {
		return nil, err
	}
	options := &amqp.ConnOptions{ContainerID: b.ClientID, HostName: b.Remote().Hostname(), SASLType: amqp.SASLTypeAnonymous()}
	if b.Username+b.Token != "" {
		options.SASLType = amqp.SASLTypePlain(b.Username, b.Token)
	}
	if host := strings.TrimPrefix(b.Remote().Path, "/"); host != "" {
		options.HostName = "vhost:" + host // as RabbitMQ has it
	}
	ctx, cancel := context.WithTimeout(l, link.HandshakeTimeout)
	defer cancel()
	k := new(broker)
	if k.conn, err = amqp.NewConn(ctx, socket, options); err != nil {
		return nil, fmt.Errorf("the broker refuses the connection; see to username and token, and that it speaks AMQP 1.0: %w", plain(err))
	}
	l.Go(func(ctx context.Context) error {
		select {
		case <-k.conn.Done():
			return fmt.Errorf("the link was cut: %w", plain(k.conn.Err()))
		case <-ctx.Done():
			return nil
		}
	})
	if len(b.Out) > 0 {
		err = k.attachSender(ctx, cmp.Or(b.Target, defaultTarget))
	}
	if err == nil && b.Source != "" {
		err = k.attachReceiver(ctx, l, b, arrive)
	}
	if err != nil {
		l.End(err)
		k.Close()
		return nil, err
	}
	return k, nil
}

// plain returns the broker's own words, if err has any.
func plain(err error) error {
	if e, ok := errors.AsType[*amqp.Error](err); ok && e != nil {
		return fmt.Errorf("%s (%s)", e.Description, e.Condition)
	}
	return cmp.Or(err, errors.New("the broker closed it"))
}

func (k *broker) attachSender(ctx context.Context, target string) error {
	address := target
	if strings.Contains(target, topicPlaceholder) {
		address, k.target = "", target
	}
	session, err := k.conn.NewSession(ctx, nil)
	if err == nil {
		k.sender, err = session.NewSender(ctx, address, &amqp.SenderOptions{SettlementMode: amqp.SenderSettleModeUnsettled.Ptr()})
	}
	if err != nil {
		return fmt.Errorf("the broker refuses the target %s: %w", target, plain(err))
	}
	return nil
}

func (k *broker) attachReceiver(ctx context.Context, l *link.Life, b *link.Bridge, arrive func(link.Arrival)) error {
	var receiver *amqp.Receiver
	session, err := k.conn.NewSession(ctx, nil) // its own, so that neither direction holds up the other
	if err == nil {
		receiver, err = session.NewReceiver(ctx, b.Source, &amqp.ReceiverOptions{
			Credit: link.InboundWindow, RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr(),
		})
	}
	if err != nil {
		return fmt.Errorf("the broker refuses the source %s: %w", b.Source, plain(err))
	}
	filters := b.RemoteIn()
	l.Go(func(ctx context.Context) error {
		for {
			m, err := receiver.Receive(ctx, nil)
			if err != nil {
				return fmt.Errorf("receiving from %s: %w", b.Source, plain(err))
			}
			arrive(link.Arrival{Message: fromAMQP(m, filters), Ack: func() error { return receiver.AcceptMessage(ctx, m) }})
		}
	})
	return nil
}

func (k *broker) Send(ctx context.Context, m *message.Message) link.Confirm {
	if k.sender == nil {
		return link.Answered(link.Refusal("the bridge no longer has out filters"))
	}
	transfer := toAMQP(m)
	if k.target != "" {
		transfer.Properties.To = new(strings.ReplaceAll(k.target, topicPlaceholder, url.PathEscape(dotsForSlashes.Replace(m.Topic))))
	}
	receipt, err := k.sender.SendWithReceipt(ctx, transfer, nil)
	// The library's own refusal is bare; one that is wrapped has ended the link.
	if e, ok := err.(*amqp.Error); ok && e.Condition == amqp.ErrCondMessageSizeExceeded { //nolint:errorlint // see above
		return link.Answered(link.Refusal("%v", plain(e)))
	} else if err != nil {
		return link.Answered(plain(err))
	}
	return func(ctx context.Context) error {
		state, err := receipt.Wait(ctx)
		if err != nil {
			return plain(err)
		}
		return outcome(state)
	}
}

func outcome(state amqp.DeliveryState) error {
	switch state := state.(type) {
	case *amqp.StateAccepted:
		return nil
	case *amqp.StateReleased:
		return link.Refusal("it has no queue for it")
	case *amqp.StateRejected:
		if state.Error == nil {
			return link.Refusal("it gave no reason")
		}
		if state.Error.Condition != amqp.ErrCondResourceLimitExceeded {
			return link.Refusal("%v", plain(state.Error))
		}
		return link.Busy(state.Error.Description)
	}
	return link.Busy("it asks for the message again later")
}

func (k *broker) Close() { _ = k.conn.Close() } // the socket is closing
