//go:build interop

package interop

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/hubbubtest"
)

// freePorts returns ports of loopback that nothing listens on.
func freePorts(t *testing.T, n int) (ports []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		ok(t, err)
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func writeFile(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	ok(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// serve runs a program until the test ends, and returns its address once it listens on port.
func serve(t *testing.T, port string, program *exec.Cmd) string {
	program.Stderr, program.WaitDelay = t.Output(), 10*time.Second
	ok(t, program.Start())
	t.Cleanup(func() { _ = program.Wait() })
	address := "127.0.0.1:" + port
	for deadline := time.Now().Add(3 * hubbubtest.Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			return address
		}
	}
	t.Fatalf("%s does not listen", program)
	return ""
}

func startMosquitto(t *testing.T, config string) (address string) {
	port := freePorts(t, 1)[0]
	path := writeFile(t, t.TempDir(), "mosquitto.conf", "listener "+port+" 127.0.0.1\nallow_anonymous true\n"+config+"\n")
	return serve(t, port, exec.CommandContext(t.Context(), "mosquitto", "-c", path))
}

// startRabbitMQ returns its plain address, and one with TLS and the PEM certificate to trust that by.
func startRabbitMQ(t *testing.T) (address, secureAddress, certificate string) {
	program, err := exec.LookPath("rabbitmq-server")
	ok(t, err)
	dir, ports := t.TempDir(), freePorts(t, 4)
	certificate, key := testCertificate(t)
	config := fmt.Sprintf("listeners.tcp.1 = 127.0.0.1:%s\nlisteners.ssl.1 = 127.0.0.1:%s\nssl_options.certfile = %s\nssl_options.keyfile = %s\n",
		ports[0], ports[3], writeFile(t, dir, "cert.pem", certificate), writeFile(t, dir, "key.pem", key))
	// Erlang would leave its port mapper behind as a daemon. One that is running already stays in the group.
	server := exec.CommandContext(t.Context(), "sh", "-c", `epmd & exec "$0"`, program)
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	server.Cancel = func() error { return syscall.Kill(-server.Process.Pid, syscall.SIGKILL) }
	server.Dir, server.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + ports[1], "ERL_AFLAGS=-kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_NODENAME=interop@localhost", "RABBITMQ_DIST_PORT=" + ports[2],
		"RABBITMQ_MNESIA_BASE=" + filepath.Join(dir, "data"), "RABBITMQ_LOG_BASE=" + dir,
		"RABBITMQ_CONF_ENV_FILE=" + writeFile(t, dir, "env.conf", ""),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + writeFile(t, dir, "plugins", "[]."),
		"RABBITMQ_CONFIG_FILE=" + writeFile(t, dir, "rabbitmq.conf", config),
	}
	return serve(t, ports[0], server), "127.0.0.1:" + ports[3], certificate
}

// testCertificate returns httptest's certificate for 127.0.0.1 and its key, as PEM.
func testCertificate(t *testing.T) (certificate, key string) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	private, err := x509.MarshalPKCS8PrivateKey(issuer.TLS.Certificates[0].PrivateKey)
	ok(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}
