package mqtt

import (
	"errors"
	"slices"

	"github.com/hubbub-mq/hubbub/hub/code"
	"github.com/hubbub-mq/hubbub/transports/mqtt/wire"
)

var codeReasons = map[code.Code]wire.Reason{
	code.BadRequest:     wire.ImplementationError,
	code.BadTopic:       wire.TopicNameInvalid,
	code.UnknownQueue:   wire.TopicNameInvalid,
	code.InvalidMessage: wire.PayloadFormatInvalid,
	code.TooLarge:       wire.PacketTooLarge,
	code.Unauthorized:   wire.NotAuthorized,
	code.Forbidden:      wire.NotAuthorized,
	code.TakenOver:      wire.SessionTakenOver,
	code.Disconnected:   wire.AdministrativeAction,
	code.Gap:            wire.QuotaExceeded,
	code.QueueFull:      wire.QuotaExceeded,
	code.StoreFull:      wire.QuotaExceeded,
	code.LimitReached:   wire.QuotaExceeded,
	code.Timeout:        wire.ServerBusy,
	code.Unavailable:    wire.ServerBusy,
	code.OutcomeUnknown: wire.ServerBusy,
}

// Each type of packet has its own list of reasons. These stand in for those that it lacks.
var standIns = map[wire.Type]map[wire.Reason]wire.Reason{
	wire.CONNACK: {
		wire.ServerBusy:           wire.ServerUnavailable,
		wire.ServerShuttingDown:   wire.ServerUnavailable,
		wire.SessionTakenOver:     wire.ServerUnavailable,
		wire.AdministrativeAction: wire.ServerUnavailable,
	},
	wire.PUBACK: {wire.PacketTooLarge: wire.QuotaExceeded},
	wire.SUBACK: {
		wire.TopicNameInvalid: wire.TopicFilterInvalid,
		wire.PacketTooLarge:   wire.QuotaExceeded,
	},
}

// reasonIn returns the reason code for err in a packet of type t.
func reasonIn(t wire.Type, err error) wire.Reason {
	reason, known := codeReasons[code.Of(err)]
	if fault, ok := errors.AsType[*wire.Error](err); ok {
		reason = fault.Reason
	} else if !known {
		reason = wire.UnspecifiedError
	}
	if standIn, ok := standIns[t][reason]; ok {
		return standIn
	}
	return reason
}

var (
	// unfitCodes refuse a message for good: sending it again would change nothing.
	unfitCodes = []code.Code{code.BadRequest, code.BadTopic, code.UnknownQueue, code.InvalidMessage, code.TooLarge}
	// deniedCodes refuse it for now. With any code in neither list, the connection itself is in doubt.
	deniedCodes = []code.Code{code.Forbidden, code.QueueFull, code.StoreFull, code.LimitReached}
)

func unfit(err error) bool { return slices.Contains(unfitCodes, code.Of(err)) }

// refused reports whether err is an answer to one request, after which the connection can go on.
func refused(err error) bool { return unfit(err) || slices.Contains(deniedCodes, code.Of(err)) }

// eventReason names the end of a connection for $events/clients/disconnected.
func eventReason(cause error) string {
	fault, isFault := errors.AsType[*wire.Error](cause)
	switch {
	case errors.Is(cause, errGoodbye):
		return "normal"
	case isFault && fault.Reason == wire.KeepAliveTimeout:
		return "keep_alive_timeout"
	case isFault:
		return "protocol_error"
	case code.Of(cause) != code.Internal:
		return string(code.Of(cause))
	}
	return "connection_lost"
}
