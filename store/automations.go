package store

import (
	"context"
	"time"

	"gorm.io/gorm"
)

// keptRuns is how many runs of one automation are kept.
const keptRuns = 500

// Automation starts an agent on a schedule, for its user.
type Automation struct {
	ID                             string
	UserID, OrganizationID         string
	Name, Prompt, Agent            string
	HostID, ProjectID, WorkspaceID *string
	// Rule is an RFC 5545 recurrence on the wall clock of Zone.
	Rule, Zone   string
	StartsAt     time.Time
	MaxSeconds   int
	AllowOverlap bool
	Enabled      bool
	// NextRunAt is the first slot that has no run yet, or nil if none is left.
	NextRunAt *time.Time
	CreatedAt time.Time
	UpdatedAt time.Time `gorm:"autoUpdateTime:false"`
}

// Run is what became of one slot of an automation, or of one request to run it.
type Run struct {
	ID           string
	AutomationID string
	Title        string
	ScheduledFor time.Time
	Manual       bool
	Status       string
	// Open is set until its status is final, and OnHost for as long as its host is to keep it.
	Open, OnHost                    bool
	HostID, WorkspaceID, TerminalID *string
	ExitCode                        *int
	Error, Output                   *string
	DispatchedAt, FinishedAt        *time.Time
	CreatedAt                       time.Time
}

// CreateAutomation stores a new automation.
func (s *Store) CreateAutomation(ctx context.Context, automation *Automation) error {
	return s.db.WithContext(ctx).Create(automation).Error
}

// ChangeAutomation edits an automation and stores the result, unless edit fails.
func (s *Store) ChangeAutomation(ctx context.Context, id string, edit func(*Automation) error) (automation Automation, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err = tx.Take(&automation, "id = ?", id).Error; err == nil {
			err = edit(&automation)
		}
		if err != nil {
			return err
		}
		return tx.Save(&automation).Error
	})
	return automation, err
}

// Automation returns an automation, or ErrNotFound.
func (s *Store) Automation(ctx context.Context, id string) (automation Automation, err error) {
	err = s.db.WithContext(ctx).Take(&automation, "id = ?", id).Error
	return automation, err
}

// Automations returns an organization's, newest first, without their prompts.
func (s *Store) Automations(ctx context.Context, organizationID string) (automations []Automation, err error) {
	err = s.db.WithContext(ctx).Omit("prompt").Order("created_at DESC").Find(&automations, "organization_id = ?", organizationID).Error
	return automations, err
}

// DeleteAutomation removes an automation and its runs.
func (s *Store) DeleteAutomation(ctx context.Context, id string) error {
	return s.db.WithContext(ctx).Delete(&Automation{}, "id = ?", id).Error
}

// BusyAutomations returns the ids of those that have a slot due or a run open.
func (s *Store) BusyAutomations(ctx context.Context) (ids []string, err error) {
	err = s.db.WithContext(ctx).Raw("SELECT id FROM automations WHERE enabled AND next_run_at <= ? UNION SELECT automation_id FROM runs WHERE open = ?", s.Now(), true).
		Scan(&ids).Error
	return ids, err
}

// ClaimSlots stores the runs of an automation's due slots and moves it on to the next, all or nothing. It
// returns ErrNotFound if the automation's next slot is no longer the one that was read, so each is claimed once.
func (s *Store) ClaimSlots(ctx context.Context, read Automation, runs []Run, next *time.Time) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if err := touched(tx.Model(&Automation{ID: read.ID}).Where("enabled AND next_run_at = ?", read.NextRunAt).Update("next_run_at", next)); err != nil {
			return err
		}
		return addRuns(tx, runs)
	})
}

// CreateRun stores a run that is no slot's.
func (s *Store) CreateRun(ctx context.Context, run Run) error {
	return addRuns(s.db.WithContext(ctx), []Run{run})
}

func addRuns(db *gorm.DB, runs []Run) error {
	if err := db.Create(runs).Error; err != nil {
		return err
	}
	excess := runsOf(db, runs[0].AutomationID).Select("id").Offset(keptRuns).Limit(keptRuns)
	return db.Delete(&Run{}, "id IN (?) AND NOT open AND NOT on_host", excess).Error
}

func runsOf(db *gorm.DB, automationID string) *gorm.DB {
	return db.Model(&Run{}).Where("automation_id = ?", automationID).Order("scheduled_for DESC, created_at DESC")
}

// SaveRun stores a changed run, unless it has been removed.
func (s *Store) SaveRun(ctx context.Context, run Run) error {
	return s.db.WithContext(ctx).Select("*").Updates(&run).Error
}

// Runs returns an automation's newest runs, or with an id, that one.
func (s *Store) Runs(ctx context.Context, automationID, id string, limit int) (runs []Run, err error) {
	err = runsOf(s.db.WithContext(ctx), automationID).Where(&Run{ID: id}).Limit(limit).Find(&runs).Error
	return runs, err
}

// OpenRuns returns an automation's open runs, newest first.
func (s *Store) OpenRuns(ctx context.Context, automationID string) (runs []Run, err error) {
	err = runsOf(s.db.WithContext(ctx), automationID).Find(&runs, "open").Error
	return runs, err
}

// UntidiedRuns returns the runs that have ended and that their hosts still keep, newest first.
func (s *Store) UntidiedRuns(ctx context.Context, automationID string) (runs []Run, err error) {
	err = runsOf(s.db.WithContext(ctx), automationID).Find(&runs, "on_host AND NOT open").Error
	return runs, err
}

// RunsHeldOn returns the ids of the runs that a host is to keep.
func (s *Store) RunsHeldOn(ctx context.Context, hostID string) (ids []string, err error) {
	err = s.db.WithContext(ctx).Model(&Run{}).Where("host_id = ? AND (open OR on_host)", hostID).Pluck("id", &ids).Error
	return ids, err
}
