// Package mesh holds what the client and the agent share: TLS and the token.
package mesh

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// MessageBytes is the size of the largest message that the mesh sends.
const MessageBytes = 64 << 20

// Quit prints the cause and exits with status 2.
func Quit(cause any) {
	fmt.Fprintln(os.Stderr, cause)
	os.Exit(2)
}

// Must quits on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		Quit(status.Convert(err).Message())
	}
	return value
}

// Dial connects to AGENCY_SERVER, where all the mesh's services answer.
func Dial() *grpc.ClientConn {
	server := os.Getenv("AGENCY_SERVER")
	if server == "" {
		Quit("Set AGENCY_SERVER to the mesh's HOST:PORT.")
	}
	address := strings.TrimSuffix(strings.TrimPrefix(server, "https://"), "/")
	security := grpc.WithInsecure()
	if config := certificates(); config.RootCAs != nil || strings.HasPrefix(server, "https://") {
		security = grpc.WithTransportCredentials(credentials.NewTLS(config))
	} else {
		checkPlainText(address)
	}
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = time.Second
	return Must(grpc.Dial(address, security,
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 5 * time.Second}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MessageBytes))))
}

// ServerSecurity gives mutual TLS, or plain text where that is safe.
func ServerSecurity(address string) grpc.ServerOption {
	config := certificates()
	if config.Certificates == nil {
		checkPlainText(address)
		return grpc.EmptyServerOption{}
	}
	if os.Getenv("AGENCY_TLS_CLIENT_AUTH") != "off" {
		if config.RootCAs == nil {
			Quit("Callers' certificates are checked. Set AGENCY_TLS_CA.")
		}
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, config.RootCAs
	}
	return grpc.Creds(credentials.NewTLS(config))
}

// WithToken adds the token to calls. The file is read each time, as it may be rotated.
func WithToken(ctx context.Context) context.Context {
	token := strings.TrimSpace(os.Getenv("AGENCY_TOKEN"))
	if path := os.Getenv("AGENCY_TOKEN_FILE"); token == "" && path != "" {
		first := regexp.MustCompile(`(?m)^\s*[^#\s]\S*`).Find(Must(os.ReadFile(path)))
		token = strings.TrimSpace(string(first))
	}
	if token == "" {
		Quit("Set AGENCY_TOKEN or AGENCY_TOKEN_FILE. `agency token create` makes a token.")
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

func certificates() *tls.Config {
	config := &tls.Config{ServerName: os.Getenv("AGENCY_TLS_SERVER_NAME")}
	if path := os.Getenv("AGENCY_TLS_CA"); path != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(Must(os.ReadFile(path))) {
			Quit(path + " holds no PEM certificate. Check AGENCY_TLS_CA.")
		}
	}
	if path := os.Getenv("AGENCY_TLS_CERT"); path != "" {
		config.Certificates = []tls.Certificate{Must(tls.LoadX509KeyPair(path, os.Getenv("AGENCY_TLS_KEY")))}
	}
	return config
}

func checkPlainText(address string) {
	host, _, _ := net.SplitHostPort(address)
	local := strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
	if proxied := strings.ToLower(os.Getenv("AGENCY_SERVICE_MESH")); !local && proxied != "1" && proxied != "true" {
		Quit(address + " is not a loopback HOST:PORT, so it needs TLS. Set AGENCY_TLS_CA, _CERT and _KEY.")
	}
}
