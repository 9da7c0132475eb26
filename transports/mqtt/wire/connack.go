package wire

import "time"

// A Connack accepts a connection. A field that is zero is not sent.
type Connack struct {
	SessionPresent    bool
	AssignedClientID  string
	KeepAlive         time.Duration // in place of the client's
	ResponseInfo      string
	ReceiveMaximum    uint16
	TopicAliasMaximum uint16
	MaxPacketBytes    int
}

// AppendConnack appends a, or nothing if it is more than the client takes.
func (d Dialect) AppendConnack(dst []byte, a *Connack) []byte {
	pk := d.packet(CONNACK, "")
	pk.SessionPresent = a.SessionPresent && d.Version != V31
	p := &pk.Properties
	p.AssignedClientID, p.ResponseInfo = a.AssignedClientID, a.ResponseInfo
	p.ServerKeepAlive, p.ServerKeepAliveFlag = uint16(a.KeepAlive/time.Second), a.KeepAlive != 0
	p.ReceiveMaximum, p.TopicAliasMaximum = a.ReceiveMaximum, a.TopicAliasMaximum
	p.MaximumPacketSize = uint32(a.MaxPacketBytes)
	return d.encode(dst, pk, pk.ConnackEncode)
}

// returnCodes are the refusals that the versions before 5 can voice.
var returnCodes = map[Reason]byte{
	UnsupportedVersion:    1,
	ClientIDNotValid:      2,
	UnspecifiedError:      3,
	ServerUnavailable:     3,
	ServerBusy:            3,
	QuotaExceeded:         3,
	BadUserNameOrPassword: 4,
	NotAuthorized:         5,
}

// AppendRefusal appends a CONNACK that refuses the connection, or nothing if
// the client's version has no code for the reason.
func (d Dialect) AppendRefusal(dst []byte, reason Reason, detail string) []byte {
	pk := d.packet(CONNACK, detail)
	if pk.ReasonCode = byte(reason); d.Version != V5 {
		pk.ReasonCode = returnCodes[reason]
	}
	if d.Version == 0 || pk.ReasonCode == 0 {
		return dst
	}
	return d.encode(dst, pk, pk.ConnackEncode)
}
