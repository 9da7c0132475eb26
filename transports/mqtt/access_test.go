package mqtt_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/net/websocket"

	"github.com/hubbub-mq/hubbub/hub"
	"github.com/hubbub-mq/hubbub/hub/access"
	. "github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

const jwtSecret = "a secret that is long enough for these tests"

// login returns options for a token that grants one filter.
func (b *broker) login(name, filter string, life time.Duration) Options {
	claims := jwt.MapClaims{"sub": name, "exp": time.Now().Add(life).Unix(), "publish": []string{filter}, "subscribe": []string{filter}}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))
	b.must(err)
	return Options{ID: "device", Persistent: true, Username: name, Password: token}
}

func TestCredentials(t *testing.T) {
	tell(t, []story{
		{"none, or a wrong one, is refused", both, func(b *broker) {
			b.equal(b.refusal(Options{}), pick(b, 5, 0x87))
			b.equal(b.refusal(Options{Username: "ada", Password: "a guess"}), pick(b, 4, 0x86))
		}},
		{"a token is the password, and its grants apply", both, func(b *broker) {
			c := b.connect(b.login("ada", "devices/{client}/#", time.Hour))
			b.equal(c.Request(SUBSCRIBE, nil, "devices/device/+", 1, "devices/#", 1), pick(b, []byte{1, 0x80}, []byte{1, 0x87}))
			c.Publish(Message{Topic: "devices/device/a", Body: "own", QoS: 1})
			c.Take("own")
		}},
		{"a client id belongs to whoever made its session", both, func(b *broker) {
			owner := b.connect(b.login("ada", "#", time.Hour))
			b.equal(b.refusal(b.login("eve", "#", time.Hour)), pick(b, 5, 0x87))
			owner.WantQuiet()
		}},
		{"resumed subscriptions are checked again", v5, func(b *broker) {
			c := b.connect(b.login("ada", "#", time.Hour)).Subscribe("secret", 1).Subscribe("open", 1)
			c.Publish(Message{Topic: "secret", Body: "owed", QoS: 1})
			c = b.connect(b.login("ada", "open", time.Hour))
			c.Publish(Message{Topic: "open", Body: "first", QoS: 1})
			c.Take("first")
		}},
		{"only what a client may publish is parked", v5, func(b *broker) {
			deep := strings.Repeat("/a", 100)
			for _, m := range []Message{
				{Topic: "theirs" + deep},
				{Topic: "theirs", Properties: Properties{UserProperty, "hubbub-delay", "soon"}},
			} {
				c := b.connect(b.login("ada", "mine/#", time.Hour))
				c.Publish(m)
				c.WantDisconnect(0x87)
			}
			b.connect(b.login("ada", "mine/#", time.Hour)).Publish(Message{Topic: "mine" + deep, Body: "own"})
			b.wantParked("own")
		}},
		{"the connection ends with its token", v5, func(b *broker) {
			b.connect(b.login("ada", "#", 3*time.Second)).WantDisconnect(0x87)
		}},
	}, func(s *setup) { s.access.JWT.Secret = jwtSecret })
}

func TestConnectionsPastTheLimitAreRefused(t *testing.T) {
	b := start(t, 5, func(s *setup) { s.hub = func(c *hub.Config) { c.Limits.Connections = 1 } })
	b.client()
	b.equal(b.refusal(Options{}), 0x97)
}

func TestAClientCertificateIsAnIdentity(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "pump-7"}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	trusted := x509.NewCertPool()
	trusted.AddCert(leaf)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.VerifyClientCertIfGiven}

	b := start(t, 5, func(s *setup) {
		s.access.Certificates = &access.Grants{Publish: []string{"{sub}"}, Subscribe: []string{"{sub}"}}
		s.listen = func(ln net.Listener) net.Listener { return tls.NewListener(ln, config) }
	})
	conn, err := tls.Dial("tcp", b.address, config)
	b.must(err)
	c := New(t, conn, 5).Handshake(Options{Version: 5}).Subscribe("pump-7", 1)
	c.Publish(Message{Topic: "pump-7", Body: "running", QoS: 1})
	c.Take("running")
	b.equal(c.Try(Message{Topic: "pump-8", QoS: 1}), 0x87)

	// A browser shows its certificate on behalf of any page.
	web := httptest.NewUnstartedServer(b.server)
	web.TLS = config
	web.StartTLS()
	defer web.Close()
	for origin, want := range map[string]byte{web.URL: 0, "https://elsewhere.example": 0x87} {
		page, err := websocket.NewConfig(strings.Replace(web.URL, "http", "ws", 1), origin)
		b.must(err)
		page.Protocol, page.TlsConfig = []string{"mqtt"}, config
		ws, err := page.DialContext(t.Context())
		b.must(err)
		ws.PayloadType = websocket.BinaryFrame
		c := New(t, ws, 5)
		c.Send(Options{Version: 5}.Packet())
		b.equal(c.Connack(), want)
		c.Drop()
	}
}
