package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"
)

// ErrTooManyApprovals marks a user who has as many calls held as they may.
var ErrTooManyApprovals = errors.New("too many calls wait for approval")

// ApprovalRules says which of a source's tools need approval. An empty Level is the source's default.
type ApprovalRules struct {
	Level     string          `json:"level,omitzero"`
	Overrides map[string]bool `json:"overrides,omitempty"`
}

// The statuses that an approval is stored with.
const (
	ApprovalPending   = "pending"
	ApprovalApproved  = "approved"
	ApprovalDenied    = "denied"
	ApprovalUsed      = "used"
	ApprovalWithdrawn = "withdrawn"
	ApprovalLapsed    = "lapsed"
)

// Approval is one held call and what was decided about it.
type Approval struct {
	ID                                   string
	UserID, OrganizationID, CredentialID string
	// OwnerID is the user or the organization that the source belongs to.
	OwnerID, SourceID, Tool, PublicName string
	// Revision stands for the source and the tool as they were.
	Revision, Via string
	// Match stands for the caller and the call. It is nil once no further call is to find this approval.
	Match           *string `gorm:"column:match_key"`
	SealedArguments string
	Status          string
	// Round is odd while the call waits for its client's input, and grows with each step.
	Round int
	// Span is once, hour or always. AllowsUntil is set while it lets other calls of the tool through.
	Span                   string
	AllowsUntil, DecidedAt *time.Time
	DecidedBy              *string
	CreatedAt, ExpiresAt   time.Time
}

// Arguments returns the arguments of an approval that was read whole.
func (s *Store) Arguments(a Approval) ([]byte, error) {
	return s.Sealer.Open(a.SealedArguments, "approval "+a.ID)
}

// HeldArguments returns an approval's arguments, or nil if it is gone or they have more than a number of bytes.
func (s *Store) HeldArguments(ctx context.Context, id string, most int) ([]byte, error) {
	// Sealing adds a third and a few bytes, so what is far too long is not fetched.
	var found Approval
	err := s.db.WithContext(ctx).Select("id", "sealed_arguments").Limit(1).Find(&found, "id = ? AND length(sealed_arguments) <= ?", id, 2*most+100).Error
	if err != nil || found.ID == "" {
		return nil, err
	}
	arguments, err := s.Arguments(found)
	if len(arguments) > most {
		return nil, err
	}
	return arguments, err
}

// HoldCall returns the live approval with the same Match, or else stores the given one and reports that it
// did. A user may have a limit of them pending.
func (s *Store) HoldCall(ctx context.Context, fresh Approval, arguments []byte, limit int) (held Approval, isNew bool, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		err := tx.Model(&Approval{}).Where("match_key = ? AND expires_at <= ?", fresh.Match, s.Now()).Update("match_key", nil).Error
		if err == nil {
			err = tx.Omit("sealed_arguments").Take(&held, "match_key = ?", fresh.Match).Error
		}
		if isNew = errors.Is(err, ErrNotFound); !isNew {
			return err
		}
		var pending int64
		err = tx.Model(&Approval{}).Where("user_id = ? AND status = ? AND expires_at > ?", fresh.UserID, ApprovalPending, s.Now()).Count(&pending).Error
		if err != nil {
			return err
		} else if int(pending) >= limit {
			return ErrTooManyApprovals
		}
		held = fresh
		held.SealedArguments = s.Sealer.Seal(arguments, "approval "+held.ID)
		return tx.Create(&held).Error
	})
	return held, isNew, err
}

// Approval returns an approval whole, or ErrNotFound.
func (s *Store) Approval(ctx context.Context, id string) (approval Approval, err error) {
	err = s.db.WithContext(ctx).Take(&approval, "id = ?", id).Error
	return approval, err
}

// ApprovalState is Approval without the arguments.
func (s *Store) ApprovalState(ctx context.Context, id string) (approval Approval, err error) {
	err = s.db.WithContext(ctx).Omit("sealed_arguments").Take(&approval, "id = ?", id).Error
	return approval, err
}

// MatchingApproval returns the approval with a Match, without its arguments, or ErrNotFound.
func (s *Store) MatchingApproval(ctx context.Context, match string) (approval Approval, err error) {
	err = s.db.WithContext(ctx).Omit("sealed_arguments").Take(&approval, "match_key = ?", match).Error
	return approval, err
}

// ChangeApproval edits an approval and stores the result, unless edit fails. Changes take turns, so a step
// that edit checks for is taken once.
func (s *Store) ChangeApproval(ctx context.Context, id string, edit func(*Approval) error) (approval Approval, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err = tx.Take(&approval, "id = ?", id).Error; err == nil {
			err = edit(&approval)
		}
		if err != nil {
			return err
		}
		return tx.Omit("sealed_arguments").Save(&approval).Error
	})
	return approval, err
}

// ApprovalsOf returns the newest approvals that a user asked for or that are about some owners' sources.
// With open, it leaves out those that neither wait for anyone nor allow anything.
func (s *Store) ApprovalsOf(ctx context.Context, userID string, ownerIDs []string, open bool, limit int) (approvals []Approval, err error) {
	query := s.db.WithContext(ctx).Omit("sealed_arguments").Where("user_id = ? OR owner_id IN ?", userID, ownerIDs)
	if open {
		query = query.Where("status IN ? AND expires_at > ? OR allows_until > ?", []string{ApprovalPending, ApprovalApproved}, s.Now(), s.Now())
	}
	err = query.Order("created_at DESC").Limit(limit).Find(&approvals).Error
	return approvals, err
}

// Allowances returns the approvals that still let other calls through.
func (s *Store) Allowances(ctx context.Context) (approvals []Approval, err error) {
	err = s.db.WithContext(ctx).Omit("sealed_arguments").Find(&approvals, "allows_until > ?", s.Now()).Error
	return approvals, err
}

// PruneApprovals removes those that expired some time ago and allow nothing.
func (s *Store) PruneApprovals(ctx context.Context, age time.Duration) error {
	return s.db.WithContext(ctx).Delete(&Approval{}, "expires_at < ? AND (allows_until IS NULL OR allows_until < ?)", s.Now().Add(-age), s.Now()).Error
}
