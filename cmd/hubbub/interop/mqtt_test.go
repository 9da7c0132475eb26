//go:build interop

package interop

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
	"github.com/hubbub-mq/hubbub/transports/mqtt/mqtttest"
)

// runMQTTTool returns what a program prints for the given input.
func runMQTTTool(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hubbubtest.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), t.Output()
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(printed)
}

func mosquittoClient(t *testing.T, address, input, name string, args ...string) string {
	t.Helper()
	host, port, _ := net.SplitHostPort(address)
	return runMQTTTool(t, input, name, append([]string{"-h", host, "-p", port}, args...)...)
}

func TestMosquittoClientsLoseNothingWhileOffline(t *testing.T) {
	h := hubbubtest.Start(t)
	const count = 500
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, "reading", i)
	}
	for _, version := range []string{"mqttv31", "mqttv311", "mqttv5"} {
		for _, qos := range []string{"1", "2"} {
			name := version + "-" + qos
			run := func(input, tool string, args ...string) string {
				return mosquittoClient(t, h.MQTTAddr, input, tool, append(args, "-V", version, "-q", qos, "-t", name)...)
			}
			run("", "mosquitto_sub", "-c", "-i", name, "-E")
			run(lines.String(), "mosquitto_pub", "-l")
			if got := run("", "mosquitto_sub", "-c", "-i", name, "-C", fmt.Sprint(count)); got != lines.String() {
				t.Errorf("%s at QoS %s got:\n%s", version, qos, got)
			}
		}
	}
}

func TestMosquittoClientsPassPropertiesAndAskForTheHubs(t *testing.T) {
	h := hubbubtest.Start(t)
	mosquittoClient(t, h.MQTTAddr, "", "mosquitto_pub", "-V", "5", "-q", "1", "-r", "-t", "orders/7", "-m", "paid",
		"-D", "publish", "content-type", "text/plain", "-D", "publish", "response-topic", "replies",
		"-D", "publish", "user-property", "hubbub-id", "order-7", "-D", "publish", "user-property", "unit", "EUR")
	got := mosquittoClient(t, h.MQTTAddr, "", "mosquitto_sub", "-V", "5", "-t", "orders/+", "-C", "1", "-F", "%t %p %r %C %R %P",
		"-D", "connect", "user-property", "hubbub-properties", "id")
	if want := "orders/7 paid 1 text/plain replies unit:EUR hubbub-id:order-7\n"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestMosquittoBridgesToTheHubWithoutALoop(t *testing.T) {
	for _, version := range []string{"mqttv31", "mqttv311", "mqttv50"} {
		t.Run(version, func(t *testing.T) {
			h := hubbubtest.Start(t)
			here := mqtttest.Connect(t, h.MQTTAddr, mqtttest.Options{Version: 4}).Subscribe("site/#", 1)
			here.Publish(mqtttest.Message{Topic: "site/config", Body: "retained", QoS: 1, Retain: true})
			here.Take("retained")

			there := mqtttest.New(t, startMosquittoBridge(t, h.MQTTAddr, version), 4).Handshake(mqtttest.Options{Version: 4})
			there.Subscribe("site/#", 1).Take("retained") // so the bridge is up
			for i, from := range []*mqtttest.Client{here, there, here, there} {
				body := fmt.Sprint(i)
				from.Publish(mqtttest.Message{Topic: "site/news", Body: body, QoS: 1})
				here.Take(body) // an echo of the one before would come first
				there.Take(body)
			}
		})
	}
}

// startMosquittoBridge runs a Mosquitto that bridges site/# to the hub, and returns a connection to it.
func startMosquittoBridge(t *testing.T, hubAddress, version string) net.Conn {
	config := fmt.Sprintf("connection hubbub\naddress %s\nbridge_protocol_version %s\ntopic site/# both 1", hubAddress, version)
	conn, err := net.Dial("tcp", startMosquitto(t, config))
	ok(t, err)
	return conn
}

func TestMQTTJS(t *testing.T) {
	h := hubbubtest.Start(t)
	for _, url := range []string{"mqtt://" + h.MQTTAddr, strings.Replace(h.URL, "http", "ws", 1) + "/mqtt"} {
		for _, level := range []string{"4", "5"} {
			if got := runMQTTTool(t, "", "node", "testdata/mqtt/client.js", url, level); got != "ok\n" {
				t.Errorf("%s at level %s printed %q", url, level, got)
			}
		}
	}
}
