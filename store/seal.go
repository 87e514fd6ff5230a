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
	"strings"

	"github.com/go-json-experiment/json"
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
	hexKey    string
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
	return &Sealer{aead, digestKey, hex.EncodeToString(key)}, err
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
// moved to another row or caller. The text carries the purpose's hash, so rotation need not know the purpose.
func (s *Sealer) Seal(plain []byte, purpose string) string { return s.seal(plain, HashOf(purpose)) }

// Open is the inverse of Seal.
func (s *Sealer) Open(sealed, purpose string) ([]byte, error) {
	plain, sealedFor, err := s.open(sealed)
	if err != nil || sealedFor != HashOf(purpose) {
		return nil, ErrBrokenSeal
	}
	return plain, nil
}

// A sealed value starts with its purpose's hash and its nonce.
const nonceStart, nonceEnd = sha256.Size, sha256.Size + chacha20poly1305.NonceSizeX

func (s *Sealer) seal(plain []byte, purpose Hash) string {
	head := make([]byte, nonceEnd, nonceEnd+len(plain)+s.aead.Overhead())
	copy(head, purpose[:])
	rand.Read(head[nonceStart:])
	return base64.RawURLEncoding.EncodeToString(s.aead.Seal(head, head[nonceStart:], plain, head[:nonceStart]))
}

func (s *Sealer) open(sealed string) (plain []byte, purpose Hash, err error) {
	data, err := base64.RawURLEncoding.Strict().DecodeString(sealed)
	// The decoder skips line breaks, which would give one session id many spellings.
	if err != nil || len(data) < nonceEnd || len(sealed) != base64.RawURLEncoding.EncodedLen(len(data)) {
		return nil, purpose, ErrBrokenSeal
	}
	if plain, err = s.aead.Open(nil, data[nonceStart:nonceEnd], data[nonceEnd:], data[:nonceStart]); err != nil {
		return nil, purpose, ErrBrokenSeal
	}
	return plain, Hash(data), nil
}

func openJSON[T any](s *Sealer, sealed, purpose string, into *T) error {
	plain, err := s.Open(sealed, purpose)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}

// setting is a sealed value of the installation's.
type setting struct {
	Name  string `gorm:"primaryKey"`
	Value string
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
