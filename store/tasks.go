package store

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
	"gorm.io/gorm"
)

// Task is a piece of work in an organization.
type Task struct {
	ID             string
	OrganizationID string
	// Number grows with each task.
	Number int64
	// Slug is the stem, followed by the suffix unless that is zero.
	Slug, SlugStem string
	SlugSuffix     int
	Title          string
	Description    *string
	// SearchText is the title and the description, folded. SQLite ignores case only in ASCII.
	SearchText       string
	Status, Priority string
	AssigneeID       *string
	CreatorID        string
	Estimate         *int
	DueDate          *time.Time
	Labels           []string `gorm:"serializer:json"`
	PullRequestURL   *string
	StartedAt        *time.Time
	CompletedAt      *time.Time
	// DeletedAt hides a task. Its slug stays taken.
	DeletedAt *time.Time
	CreatedAt time.Time
	UpdatedAt time.Time
}

// Fold returns text in the form in which it is searched.
func Fold(text string) string { return norm.NFC.String(cases.Fold().String(text)) }

func (t *Task) index() {
	if t.SearchText = Fold(t.Title); t.Description != nil {
		t.SearchText += "\n" + Fold(*t.Description)
	}
}

func liveTasks(db *gorm.DB, organizationID string) *gorm.DB {
	return db.Model(&Task{}).Where("organization_id = ? AND deleted_at IS NULL", organizationID)
}

// CreateTasks stores tasks, and gives each its number and a free slug from its stem.
func (s *Store) CreateTasks(ctx context.Context, tasks ...*Task) error {
	return s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		for _, task := range tasks {
			if err := createTask(tx, task); err != nil {
				return err
			}
		}
		return nil
	})
}

func createTask(tx *gorm.DB, task *Task) error {
	ours := func() *gorm.DB { return tx.Model(&Task{}).Where("organization_id = ?", task.OrganizationID) }
	err := tx.Model(&Task{}).Select("COALESCE(MAX(number), 0) + 1").Scan(&task.Number).Error
	if err == nil {
		err = ours().Where("slug_stem = ?", task.SlugStem).Select("COALESCE(MAX(slug_suffix), -1) + 1").Scan(&task.SlugSuffix).Error
	}
	// Another title may end in a number, as "Step 1" does beside a second "Step".
	for taken := true; err == nil && taken; {
		if task.Slug = task.SlugStem; task.SlugSuffix > 0 {
			task.Slug += "-" + strconv.Itoa(task.SlugSuffix)
		}
		if taken, err = exists(ours().Where("slug = ?", task.Slug)); taken {
			task.SlugSuffix++
		}
	}
	if task.index(); err != nil {
		return err
	}
	return tx.Create(task).Error
}

// Task returns the task with an id or else a slug, or ErrNotFound.
func (s *Store) Task(ctx context.Context, organizationID, idOrSlug string) (Task, error) {
	return findTask(s.db.WithContext(ctx), organizationID, idOrSlug)
}

func findTask(db *gorm.DB, organizationID, idOrSlug string) (task Task, err error) {
	if err = liveTasks(db, organizationID).Take(&task, "id = ?", idOrSlug).Error; errors.Is(err, ErrNotFound) {
		err = liveTasks(db, organizationID).Take(&task, "slug = ?", idOrSlug).Error
	}
	return task, err
}

// ChangeTask edits a task and stores the result.
func (s *Store) ChangeTask(ctx context.Context, organizationID, idOrSlug string, edit func(*Task)) (task Task, err error) {
	err = s.db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
		if task, err = findTask(tx, organizationID, idOrSlug); err != nil {
			return err
		}
		edit(&task)
		task.index()
		return tx.Save(&task).Error
	})
	return task, err
}

// TaskFilter chooses tasks. An empty field chooses all.
type TaskFilter struct {
	Status, Priority, AssigneeID, CreatorID string
	// Search is text that the title or the description holds, in any case.
	Search        string
	Limit, Offset int
	// DescriptionLength is how many characters of each description to read.
	DescriptionLength int
}

const listedColumns = "id, organization_id, slug, title, status, priority, assignee_id, creator_id, estimate, due_date, labels, " +
	"pull_request_url, started_at, completed_at, created_at, updated_at"

var likeEscapes = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// Tasks returns a page of an organization's tasks, newest first.
func (s *Store) Tasks(ctx context.Context, organizationID string, filter TaskFilter) (tasks []Task, err error) {
	query := liveTasks(s.db.WithContext(ctx), organizationID).Select(listedColumns+", SUBSTR(description, 1, ?) AS description", filter.DescriptionLength).
		Where(&Task{Status: filter.Status, Priority: filter.Priority, CreatorID: filter.CreatorID})
	if filter.AssigneeID != "" {
		query = query.Where("assignee_id = ?", filter.AssigneeID)
	}
	if filter.Search != "" {
		query = query.Where("search_text LIKE ? ESCAPE '!'", "%"+likeEscapes.Replace(Fold(filter.Search))+"%")
	}
	err = query.Order("number DESC").Limit(filter.Limit).Offset(filter.Offset).Find(&tasks).Error
	return tasks, err
}

// Names returns the names of the users and OAuth clients with some ids.
func (s *Store) Names(ctx context.Context, ids []string) (map[string]string, error) {
	var found []struct{ ID, Name string }
	err := s.db.WithContext(ctx).Raw("SELECT id, name FROM users WHERE id IN ? UNION ALL SELECT id, name FROM clients WHERE id IN ?", ids, ids).Scan(&found).Error
	names := make(map[string]string, len(found))
	for _, each := range found {
		names[each.ID] = each.Name
	}
	return names, err
}
