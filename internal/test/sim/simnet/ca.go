package simnet

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"os"
	"time"
)

// issue makes an authority and one certificate for all the hosts. The
// authority's key is dropped, so it can never vouch for anything else.
func issue(hosts []string) (caPEM []byte, leaf tls.Certificate, err error) {
	ca, caKey, err := sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "x-adapter simulated network"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil, nil)
	if err != nil {
		return nil, leaf, err
	}
	cert, key, err := sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "simulated host"},
		DNSNames:    hosts,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca, caKey)
	if err != nil {
		return nil, leaf, err
	}
	caPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})
	return caPEM, tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key}, nil
}

// sign certifies a new key for a day. With no parent, the key signs for itself.
func sign(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, parentKey)
	if err != nil {
		return nil, nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return cert, key, err
}

func writeTemp(caPEM []byte) (string, error) {
	file, err := os.CreateTemp("", "simnet-ca-*.pem")
	if err != nil {
		return "", err
	}
	_, err = file.Write(caPEM)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
