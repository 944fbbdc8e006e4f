// Package agent is this computer's end of the one way into a job: TLS to a small program there, which connects to the
// user's own ports and runs commands. It knows nothing of SSH or schedulers; it is handed a connection.
// docs/development/agent.md has the format and the limits.
package agent

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"strconv"
	"time"
)

// A Key is a private key and its self-signed certificate, as PEM. Both ends hold it, and accept no other.
type Key string

// String keeps the key out of logs.
func (Key) String() string { return "..." }

// NewKey uses P-256, which the OpenSSL 1.0.2 of older clusters has too.
func NewKey() (Key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", err
	}
	// It never expires, so that no wrong clock can lock the user out. It is deleted with the session's folder.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "nbferry"}, NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	if err != nil {
		return "", err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	return Key(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) + Key(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})), err
}

// An Address is where an agent listens on its node, with the key that it has. The zero value is no agent.
type Address struct {
	Port int
	// Loopback is set if it listens only there. That port on the node's other addresses may be a stranger's.
	Loopback bool
	Key      Key
}

// ErrImpostor means that what answered does not have the key.
var ErrImpostor = errors.New("the program on that port is not the job's agent")

func (k Key) tlsConfig() (*tls.Config, error) {
	own, err := tls.X509KeyPair([]byte(k), []byte(k))
	return &tls.Config{
		Certificates: []tls.Certificate{own},
		// There is no name or authority to check. The certificate must be this very one.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, own.Certificate[0]) {
				return ErrImpostor
			}
			return nil
		},
		DynamicRecordSizingDisabled: true,
	}, err
}

// password gets a connection as far as TLS. It is of no use at another port, to whoever took this one from a dead agent.
func (a Address) password() []byte {
	sum := sha256.Sum256([]byte(string(a.Key) + strconv.Itoa(a.Port)))
	return sum[:]
}
