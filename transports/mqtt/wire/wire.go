// Package wire reads and writes the packets of an MQTT server, for versions
// 3.1, 3.1.1 and 5.0.
//
// It is the only importer of mochi-mqtt's codec. That codec trusts its input,
// so every packet is checked against the specification before it gets there.
// PUBLISH and its acknowledgements bypass it, and allocate nothing.
//
// Statement numbers such as [MQTT-1.5.4-1] are those of version 5.0.
package wire

import (
	"fmt"
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"
)

// A Version is a protocol level, as CONNECT gives it.
type Version uint8

// The versions of MQTT.
const (
	V31  Version = 3
	V311 Version = 4
	V5   Version = 5
)

// MaxPacketBytes is the size of the largest packet that MQTT can frame.
const MaxPacketBytes = 1 + 4 + (1<<28 - 1)

// A Dialect is what a client said in CONNECT about the packets that it takes.
type Dialect struct {
	Version        Version
	MaxPacketBytes int
	ProblemInfo    bool // acknowledgements may carry a reason string
}

// A Type is a kind of packet.
type Type uint8

// The kinds of packet, by their names in the specification.
const (
	CONNECT Type = iota + 1
	CONNACK
	PUBLISH
	PUBACK
	PUBREC
	PUBREL
	PUBCOMP
	SUBSCRIBE
	SUBACK
	UNSUBSCRIBE
	UNSUBACK
	PINGREQ
	PINGRESP
	DISCONNECT
	AUTH
)

func (t Type) String() string { return strings.ToUpper(packets.PacketNames[byte(t)]) }

// flags returns the fixed flags of any type but PUBLISH.
func (t Type) flags() byte {
	if t == PUBREL || t == SUBSCRIBE || t == UNSUBSCRIBE {
		return 0b0010
	}
	return 0
}

// A Reason is a reason code of version 5.
type Reason uint8

// The reasons that the hub gives.
const (
	Success               Reason = 0x00
	NoMatchingSubscribers Reason = 0x10
	NoSubscriptionExisted Reason = 0x11
	UnspecifiedError      Reason = 0x80
	MalformedPacket       Reason = 0x81
	ProtocolError         Reason = 0x82
	ImplementationError   Reason = 0x83
	UnsupportedVersion    Reason = 0x84
	ClientIDNotValid      Reason = 0x85
	BadUserNameOrPassword Reason = 0x86
	NotAuthorized         Reason = 0x87
	ServerUnavailable     Reason = 0x88
	ServerBusy            Reason = 0x89
	ServerShuttingDown    Reason = 0x8B
	BadAuthMethod         Reason = 0x8C
	KeepAliveTimeout      Reason = 0x8D
	SessionTakenOver      Reason = 0x8E
	TopicFilterInvalid    Reason = 0x8F
	TopicNameInvalid      Reason = 0x90
	PacketIDNotFound      Reason = 0x92
	ReceiveMaxExceeded    Reason = 0x93
	TopicAliasInvalid     Reason = 0x94
	PacketTooLarge        Reason = 0x95
	QuotaExceeded         Reason = 0x97
	AdministrativeAction  Reason = 0x98
	PayloadFormatInvalid  Reason = 0x99
)

// Failed reports whether r is a refusal.
func (r Reason) Failed() bool { return r >= UnspecifiedError }

// Errorf returns an [*Error] with this reason.
func (r Reason) Errorf(format string, args ...any) error {
	return &Error{r, fmt.Sprintf(format, args...)}
}

// An Error is grounds for closing a connection.
type Error struct {
	Reason Reason
	Detail string
}

func (e *Error) Error() string { return e.Detail }
