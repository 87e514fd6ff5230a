package store

import (
	"context"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"
	"golang.org/x/crypto/chacha20poly1305"
	"gorm.io/gorm/clause"
)

// ErrBrokenSeal marks text that was changed, or sealed with another key or for another purpose.
var ErrBrokenSeal = errors.New("the seal does not match")

// Sealer encrypts and authenticates with XChaCha20-Poly1305, whose random nonces are long enough for
// one key to seal any number of session ids. It is safe for concurrent use.
type Sealer struct {
	aead      cipher.AEAD
	digestKey []byte
}

// NewSealer takes a key of 64 hex digits.
func NewSealer(hexKey string) (*Sealer, error) {
	key, err := hex.DecodeString(strings.TrimSpace(hexKey))
	if err != nil || len(key) != chacha20poly1305.KeySize {
		return nil, errors.New("the secret key must be 64 hex digits")
	}
	digestKey, err := hkdf.Expand(sha256.New, key, "digest", sha256.Size)
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.NewX(key)
	return &Sealer{aead, digestKey}, err
}

// Digest returns a hash of some parts from which, without the key, not even a short secret can be guessed.
func (s *Sealer) Digest(parts ...[]byte) string {
	hash := hmac.New(sha256.New, s.digestKey)
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(nil, uint64(len(part))))
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Seal returns URL-safe text that opens only with the same purpose, so that a sealed value cannot be
// moved to another row or caller.
func (s *Sealer) Seal(plain []byte, purpose string) string {
	nonce := make([]byte, s.aead.NonceSize(), s.aead.NonceSize()+len(plain)+s.aead.Overhead())
	rand.Read(nonce)
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(nonce, nonce, plain, []byte(purpose)))
}

// Open is the inverse of Seal.
func (s *Sealer) Open(sealed, purpose string) ([]byte, error) {
	data, err := base64.RawURLEncoding.Strict().DecodeString(sealed)
	if err != nil || len(data) < s.aead.NonceSize() {
		return nil, ErrBrokenSeal
	}
	plain, err := s.aead.Open(nil, data[:s.aead.NonceSize()], data[s.aead.NonceSize():], []byte(purpose))
	if err != nil {
		return nil, ErrBrokenSeal
	}
	return plain, nil
}

func openJSON[T any](s *Sealer, sealed, purpose string, into *T) error {
	plain, err := s.Open(sealed, purpose)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

type setting struct {
	Name  string `gorm:"primaryKey"`
	Value string
}

// loadSealer finds the secret key and proves that it is the one this database was sealed with.
func (s *Store) loadSealer(ctx context.Context, config Config) (*Sealer, error) {
	proof := setting{Name: "secret_key_proof"}
	err := s.db.WithContext(ctx).Take(&proof).Error
	isNew := errors.Is(err, ErrNotFound)
	if err != nil && !isNew {
		return nil, err
	}
	key, origin := config.SecretKey, "TOOLYARD_SECRET_KEY"
	if key == "" {
		origin = filepath.Join(config.Dir, "secret.key")
		if key, err = readKeyFile(origin, isNew); err != nil {
			return nil, err
		}
	}
	sealer, err := NewSealer(key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	if isNew {
		proof.Value = sealer.Seal(nil, proof.Name)
		return sealer, s.db.WithContext(ctx).Create(&proof).Error
	}
	if _, err := sealer.Open(proof.Value, proof.Name); err != nil {
		return nil, fmt.Errorf("%s is not the key that sealed this database; restore that key", origin)
	}
	return sealer, nil
}

func readKeyFile(path string, mayCreate bool) (string, error) {
	stored, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return string(stored), err
	}
	if !mayCreate {
		return "", fmt.Errorf("%s is missing, and the database is sealed with it; restore the file or set TOOLYARD_SECRET_KEY", path)
	}
	random := make([]byte, chacha20poly1305.KeySize)
	rand.Read(random)
	key := hex.EncodeToString(random)
	// The key must be on disk, whole, before anything is sealed with it.
	return key, renameio.WriteFile(path, []byte(key+"\n"), 0o600)
}

// EnsureSealed returns a secret of the installation's, which create makes on first use.
func (s *Store) EnsureSealed(ctx context.Context, name string, create func() ([]byte, error)) ([]byte, error) {
	row := setting{Name: name}
	err := s.db.WithContext(ctx).Take(&row).Error
	if errors.Is(err, ErrNotFound) {
		var plain []byte
		if plain, err = create(); err != nil {
			return nil, err
		}
		// Of two that create it at once, both go on with the one that was stored.
		if err = s.db.WithContext(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&setting{name, s.Sealer.Seal(plain, name)}).Error; err == nil {
			err = s.db.WithContext(ctx).Take(&row).Error
		}
	}
	if err != nil {
		return nil, err
	}
	return s.Sealer.Open(row.Value, name)
}
