package store

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/crypto/chacha20poly1305"
)

// proofName names the setting that only the installation's key opens.
const proofName = "secret_key_proof"

func (s *Sealer) made(proof string) bool {
	_, err := s.Open(proof, proofName)
	return err == nil
}

// KeyFile is where the secret key is, unless SecretKey has it.
func (c Config) KeyFile() string { return filepath.Join(c.Dir, "secret.key") }

// nextKeyFile holds a new key until its rotation is committed.
func (c Config) nextKeyFile() string { return c.KeyFile() + ".next" }

// findKey returns the secret key, if it is the one that made the proof. With no proof, any key will do.
func findKey(config Config, proof, holder string) (sealer *Sealer, err error) {
	// No key opens a proof this short, so the key must not get the blame.
	if proof != "" && base64.RawURLEncoding.DecodedLen(len(proof)) < nonceEnd+chacha20poly1305.Overhead {
		return nil, fmt.Errorf("this %s is sealed in a form that this version cannot read with any key, as by a build from before the first release; "+
			"nothing was changed: open it with the build that wrote it, or start anew with another --data", holder)
	}
	key, origin := config.SecretKey, "TOOLYARD_SECRET_KEY"
	if key == "" && isPostgres(config.Database) {
		return nil, errors.New("with PostgreSQL, set TOOLYARD_SECRET_KEY to the installation's key, the same for every server; " +
			"for a new one, run: openssl rand -hex 32")
	} else if key == "" {
		if err := finishRotation(config, proof); err != nil {
			return nil, err
		}
		origin = config.KeyFile()
		var stored []byte
		if stored, err = os.ReadFile(origin); !errors.Is(err, fs.ErrNotExist) {
			key = string(stored)
		} else if proof == "" {
			key = newKey()
			err = writeKey(origin, key)
		} else {
			err = fmt.Errorf("%s is missing, and the %s is sealed with it; put the file back or set TOOLYARD_SECRET_KEY", origin, holder)
		}
		if err != nil {
			return nil, err
		}
	}
	if sealer, err = NewSealer(key); err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	if proof != "" && !sealer.made(proof) {
		return nil, fmt.Errorf("%s is not the key that sealed this %s; use that key", origin, holder)
	}
	return sealer, nil
}

// finishRotation puts the new key in place, if a rotation was committed and then cut short.
func finishRotation(config Config, proof string) error {
	next, _ := os.ReadFile(config.nextKeyFile()) // Mostly there is none.
	if sealer, err := NewSealer(string(next)); err == nil && sealer.made(proof) {
		return os.Rename(config.nextKeyFile(), config.KeyFile())
	}
	return nil
}

func newKey() string {
	random := make([]byte, chacha20poly1305.KeySize)
	rand.Read(random)
	return hex.EncodeToString(random)
}

// writeKey returns once the key is on disk, whole and under its name, as it must be before it seals anything.
func writeKey(path, key string) error {
	if err := renameio.WriteFile(path, []byte(key+"\n"), 0o600); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
